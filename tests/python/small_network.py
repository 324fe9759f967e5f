"""A network with each kind of convolution, and a task that it learns in a few steps."""

import torch
from torch import nn


def small_network():
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, stride=2),
        nn.GELU(),
        nn.Conv2d(16, 16, 3, padding=1, groups=16),
        nn.GroupNorm(2, 16),
        nn.ConvTranspose2d(16, 8, 2, stride=2),
        nn.GELU(),
        nn.Conv2d(8, 2, 1),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
    )


def stripes(count, device="cpu"):
    """Noisy pictures, and whether their stripes lie or stand."""
    labels = torch.arange(count) % 2
    lying = torch.randn(count, 3, 12, 1).expand(-1, -1, -1, 12)
    images = torch.where(labels.view(-1, 1, 1, 1) == 1, lying, lying.mT)
    return (images + 0.2 * torch.randn(images.shape)).contiguous().to(device), labels.to(device)


def train(model, images, labels, steps):
    """The loss at each step."""
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=0.2, momentum=0.9), []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses
