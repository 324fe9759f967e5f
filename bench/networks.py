"""ResNet-50, ConvNeXt-T and MobileNetV2, as their papers define them, in plain PyTorch."""

from collections.abc import Callable

import torch
from torch import nn

CLASSES = 1000


class Residual(nn.Module):
    def __init__(self, branch: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.branch, self.shortcut = branch, shortcut or nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.add(self.branch(x), self.shortcut(x))


class Pixelwise(nn.Sequential):
    """Layers that act on the channels of each pixel."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        x = input.permute(0, 2, 3, 1)
        for layer in self:
            x = layer(x)
        return x.permute(0, 3, 1, 2)


class Scale(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.factors = nn.Parameter(torch.full((width,), 1e-6))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * self.factors


def normed(before: int, after: int, size: int = 1, stride: int = 1, groups: int = 1) -> nn.Module:
    conv = nn.Conv2d(before, after, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(after))


def pooled() -> nn.Module:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())


def resnet50() -> nn.Module:
    """With the stride in the 3x3 layer, as torchvision and timm have it."""
    layers = [normed(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    before = 64
    for inner, blocks, first_stride in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
        for block in range(blocks):
            stride, after = first_stride if block == 0 else 1, 4 * inner
            branch = nn.Sequential(
                normed(before, inner),
                nn.ReLU(True),
                normed(inner, inner, 3, stride),
                nn.ReLU(True),
                normed(inner, after),
            )
            shortcut = normed(before, after, 1, stride) if block == 0 else None
            layers += [Residual(branch, shortcut), nn.ReLU(True)]
            before = after
    return nn.Sequential(*layers, pooled(), nn.Linear(before, CLASSES))


def convnext_tiny() -> nn.Module:
    """Without stochastic depth."""
    layers: list[nn.Module] = [nn.Conv2d(3, 96, 4, 4), Pixelwise(nn.LayerNorm(96, 1e-6))]
    for width, blocks in (96, 3), (192, 3), (384, 9), (768, 3):
        if width > 96:
            half = width // 2
            layers += [Pixelwise(nn.LayerNorm(half, 1e-6)), nn.Conv2d(half, width, 2, 2)]
        for _ in range(blocks):
            mix = Pixelwise(
                nn.LayerNorm(width, 1e-6),
                nn.Linear(width, 4 * width),
                nn.GELU(),
                nn.Linear(4 * width, width),
                Scale(width),
            )
            depthwise = nn.Conv2d(width, width, 7, padding=3, groups=width)
            layers.append(Residual(nn.Sequential(depthwise, mix)))
    return nn.Sequential(*layers, pooled(), nn.LayerNorm(768, 1e-6), nn.Linear(768, CLASSES))


def mobilenet_v2() -> nn.Module:
    layers = [normed(3, 32, 3, 2), nn.ReLU6(True)]
    before = 32
    stages = (16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for after, blocks, first_stride in stages:
        for block in range(blocks):
            inner, stride = before if after == 16 else 6 * before, first_stride if block == 0 else 1
            expand = [normed(before, inner), nn.ReLU6(True)] if inner > before else []
            depthwise = normed(inner, inner, 3, stride, groups=inner)
            branch = nn.Sequential(*expand, depthwise, nn.ReLU6(True), normed(inner, after))
            layers.append(Residual(branch) if block else branch)
            before = after
    head = normed(before, 1280), nn.ReLU6(True), pooled(), nn.Dropout(0.2), nn.Linear(1280, CLASSES)
    return nn.Sequential(*layers, *head)


NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "resnet50": resnet50,
    "convnext_tiny": convnext_tiny,
    "mobilenet_v2": mobilenet_v2,
}
