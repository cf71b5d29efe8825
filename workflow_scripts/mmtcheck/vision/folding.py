"""Fold a ResNet's batch norms into its convolutions, which saves a pass over every layer's output."""

from itertools import pairwise

from timm.models.resnet import BasicBlock, Bottleneck
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval


def is_resnet(network: nn.Module) -> bool:
    return any(isinstance(module, BasicBlock | Bottleneck) for module in network.modules())


def fold_batch_norms(resnet: nn.Module) -> None:
    """timm's ResNets list each norm right after the convolution that feeds it. Other networks need not."""
    for parent in list(resnet.modules()):
        for (name, first), (next_name, second) in pairwise(list(parent.named_children())):
            if type(first) is nn.Conv2d and type(second) is nn.BatchNorm2d:
                setattr(parent, name, fuse_conv_bn_eval(first, second))
                setattr(parent, next_name, nn.Identity())
