"""The same ONNX file behind MLServer. Runs in MLServer's environment."""

import onnxruntime
from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse

OUTPUTS = ["cluster", "confidence"]


class OnnxModel(MLModel):
    async def load(self):
        parameters = self.settings.parameters
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = parameters.extra["threads"]
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.session = onnxruntime.InferenceSession(parameters.uri, options)
        return True

    async def predict(self, payload):
        values = self.session.run(OUTPUTS, {"images": NumpyCodec.decode_input(payload.inputs[0])})
        outputs = list(map(NumpyCodec.encode_output, OUTPUTS, values))
        return InferenceResponse(model_name=self.name, outputs=outputs)
