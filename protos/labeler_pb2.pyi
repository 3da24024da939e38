from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Images(_message.Message):
    __slots__ = ("view", "files", "pixels", "vectors", "present")
    VIEW_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    PIXELS_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    PRESENT_FIELD_NUMBER: _ClassVar[int]
    view: str
    files: Files
    pixels: Pixels
    vectors: Vectors
    present: _containers.RepeatedScalarFieldContainer[bool]
    def __init__(self, view: _Optional[str] = ..., files: _Optional[_Union[Files, _Mapping]] = ..., pixels: _Optional[_Union[Pixels, _Mapping]] = ..., vectors: _Optional[_Union[Vectors, _Mapping]] = ..., present: _Optional[_Iterable[bool]] = ...) -> None: ...

class Files(_message.Message):
    __slots__ = ("contents",)
    CONTENTS_FIELD_NUMBER: _ClassVar[int]
    contents: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, contents: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Pixels(_message.Message):
    __slots__ = ("data", "count", "height", "width", "channels", "prepared")
    DATA_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    PREPARED_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    count: int
    height: int
    width: int
    channels: int
    prepared: bool
    def __init__(self, data: _Optional[bytes] = ..., count: _Optional[int] = ..., height: _Optional[int] = ..., width: _Optional[int] = ..., channels: _Optional[int] = ..., prepared: bool = ...) -> None: ...

class Vectors(_message.Message):
    __slots__ = ("data", "size")
    DATA_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    size: int
    def __init__(self, data: _Optional[bytes] = ..., size: _Optional[int] = ...) -> None: ...

class Edges(_message.Message):
    __slots__ = ("name", "data")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    name: str
    data: bytes
    def __init__(self, name: _Optional[str] = ..., data: _Optional[bytes] = ...) -> None: ...

class AssignRequest(_message.Message):
    __slots__ = ("views", "embeddings", "revision", "runner_up", "edges")
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    EMBEDDINGS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    RUNNER_UP_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    views: _containers.RepeatedCompositeFieldContainer[Images]
    embeddings: bool
    revision: str
    runner_up: bool
    edges: _containers.RepeatedCompositeFieldContainer[Edges]
    def __init__(self, views: _Optional[_Iterable[_Union[Images, _Mapping]]] = ..., embeddings: bool = ..., revision: _Optional[str] = ..., runner_up: bool = ..., edges: _Optional[_Iterable[_Union[Edges, _Mapping]]] = ...) -> None: ...

class AssignReply(_message.Message):
    __slots__ = ("model_id", "revision", "cluster", "name", "confidence", "outlier_score", "outlier", "error", "embeddings", "runner_up", "runner_up_score")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    OUTLIER_SCORE_FIELD_NUMBER: _ClassVar[int]
    OUTLIER_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    EMBEDDINGS_FIELD_NUMBER: _ClassVar[int]
    RUNNER_UP_FIELD_NUMBER: _ClassVar[int]
    RUNNER_UP_SCORE_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    revision: str
    cluster: _containers.RepeatedScalarFieldContainer[int]
    name: _containers.RepeatedScalarFieldContainer[str]
    confidence: _containers.RepeatedScalarFieldContainer[float]
    outlier_score: _containers.RepeatedScalarFieldContainer[float]
    outlier: _containers.RepeatedScalarFieldContainer[bool]
    error: _containers.RepeatedScalarFieldContainer[str]
    embeddings: Vectors
    runner_up: _containers.RepeatedScalarFieldContainer[int]
    runner_up_score: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, model_id: _Optional[str] = ..., revision: _Optional[str] = ..., cluster: _Optional[_Iterable[int]] = ..., name: _Optional[_Iterable[str]] = ..., confidence: _Optional[_Iterable[float]] = ..., outlier_score: _Optional[_Iterable[float]] = ..., outlier: _Optional[_Iterable[bool]] = ..., error: _Optional[_Iterable[str]] = ..., embeddings: _Optional[_Union[Vectors, _Mapping]] = ..., runner_up: _Optional[_Iterable[int]] = ..., runner_up_score: _Optional[_Iterable[float]] = ...) -> None: ...

class EmbedRequest(_message.Message):
    __slots__ = ("views", "revision", "edges")
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    views: _containers.RepeatedCompositeFieldContainer[Images]
    revision: str
    edges: _containers.RepeatedCompositeFieldContainer[Edges]
    def __init__(self, views: _Optional[_Iterable[_Union[Images, _Mapping]]] = ..., revision: _Optional[str] = ..., edges: _Optional[_Iterable[_Union[Edges, _Mapping]]] = ...) -> None: ...

class EmbedReply(_message.Message):
    __slots__ = ("model_id", "revision", "embeddings", "error")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    EMBEDDINGS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    revision: str
    embeddings: Vectors
    error: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, model_id: _Optional[str] = ..., revision: _Optional[str] = ..., embeddings: _Optional[_Union[Vectors, _Mapping]] = ..., error: _Optional[_Iterable[str]] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ("revision",)
    REVISION_FIELD_NUMBER: _ClassVar[int]
    revision: str
    def __init__(self, revision: _Optional[str] = ...) -> None: ...

class DescribeReply(_message.Message):
    __slots__ = ("model_id", "revision", "method", "n_clusters", "names", "views", "outlier_threshold", "device", "max_message_bytes", "max_images", "manifest_json", "edges", "max_nodes")
    class View(_message.Message):
        __slots__ = ("name", "height", "width", "channels", "embedding_size", "vector_size")
        NAME_FIELD_NUMBER: _ClassVar[int]
        HEIGHT_FIELD_NUMBER: _ClassVar[int]
        WIDTH_FIELD_NUMBER: _ClassVar[int]
        CHANNELS_FIELD_NUMBER: _ClassVar[int]
        EMBEDDING_SIZE_FIELD_NUMBER: _ClassVar[int]
        VECTOR_SIZE_FIELD_NUMBER: _ClassVar[int]
        name: str
        height: int
        width: int
        channels: int
        embedding_size: int
        vector_size: int
        def __init__(self, name: _Optional[str] = ..., height: _Optional[int] = ..., width: _Optional[int] = ..., channels: _Optional[int] = ..., embedding_size: _Optional[int] = ..., vector_size: _Optional[int] = ...) -> None: ...
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    N_CLUSTERS_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    OUTLIER_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    MAX_MESSAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_IMAGES_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_JSON_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    MAX_NODES_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    revision: str
    method: str
    n_clusters: int
    names: _containers.RepeatedScalarFieldContainer[str]
    views: _containers.RepeatedCompositeFieldContainer[DescribeReply.View]
    outlier_threshold: float
    device: str
    max_message_bytes: int
    max_images: int
    manifest_json: str
    edges: _containers.RepeatedScalarFieldContainer[str]
    max_nodes: int
    def __init__(self, model_id: _Optional[str] = ..., revision: _Optional[str] = ..., method: _Optional[str] = ..., n_clusters: _Optional[int] = ..., names: _Optional[_Iterable[str]] = ..., views: _Optional[_Iterable[_Union[DescribeReply.View, _Mapping]]] = ..., outlier_threshold: _Optional[float] = ..., device: _Optional[str] = ..., max_message_bytes: _Optional[int] = ..., max_images: _Optional[int] = ..., manifest_json: _Optional[str] = ..., edges: _Optional[_Iterable[str]] = ..., max_nodes: _Optional[int] = ...) -> None: ...
