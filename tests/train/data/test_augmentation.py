import torch

from dcspc.train.data.augmentation import Distortion


def test_distortion_moves_each_image_its_own_way_and_paints_no_border():
    images = -torch.ones(2, 1, 16, 16)
    images[..., 6:10, 6:10] = 1
    moved = Distortion()(images, torch.Generator().manual_seed(0))
    assert not torch.allclose(moved[0], moved[1])
    torch.testing.assert_close(moved[..., 0], images[..., 0])
