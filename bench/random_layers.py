"""Prints a suite of realistic random layers, to test that the heuristics hold beyond bench/suites.

The families are those of image, video and audio networks, with odd sizes, odd channel counts, wide
filters and batch 1 mixed in. The same seed gives the same suite.
"""

import argparse
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

# The operations and the elements of a layer that is worth timing, and still fits.
LIMITS = {"gpu": ((3e8, 6e11), (2e5, 2e8)), "cpu": ((3e7, 1e10), (3e4, 1.5e7))}


@dataclass(frozen=True)
class Shape:
    batch: int
    channels: int
    filters: int
    space: tuple[int, ...]  # height and width, after the depth if there is one
    window: tuple[int, ...]
    stride: int = 1
    dilation: int = 1
    groups: int = 1
    transposed: bool = False

    def strides(self) -> list[int]:
        return [self.stride if size > 1 else 1 for size in self.space]

    def paddings(self) -> list[int]:
        """What keeps the size, apart from the stride."""
        axes = zip(self.window, self.strides(), strict=True)
        if self.transposed:
            return [(taps - stride) // 2 for taps, stride in axes]
        return [0 if taps == stride else (taps - 1) * self.dilation // 2 for taps, stride in axes]

    def work(self) -> tuple[float, float]:
        """Roughly, the operations and the elements of the larger activation."""
        pixels, step = self.batch * math.prod(self.space), math.prod(self.strides())
        outputs = pixels * step if self.transposed else pixels / step
        weights = self.channels * self.filters // self.groups * math.prod(self.window)
        operations = 2 * min(pixels, outputs) * weights
        return operations, max(pixels * self.channels, outputs * self.filters)

    def flags(self) -> str:
        names = [
            ("--in_d", "--fil_d", "--pad_d", "--conv_stride_d", "--dilation_d"),
            ("-H", "-y", "-p", "-u", "-l"),
            ("-W", "-x", "-q", "-v", "-j"),
        ][-len(self.space) :]
        dilations = [self.dilation if taps > 1 else 1 for taps in self.window]
        axes = zip(self.space, self.window, self.paddings(), self.strides(), dilations, strict=True)
        words = [f"-n {self.batch} -c {self.channels} -k {self.filters}"]
        for flags, values in zip(names, axes, strict=True):
            words += [f"{flag} {value}" for flag, value in zip(flags, values, strict=True)]
        words += ["--spatial_dim 3"] * (len(self.space) == 3)
        return " ".join([*words, f"-g {self.groups} -m {'trans' if self.transposed else 'conv'}"])


def _between(rng: random.Random, low: int, high: int) -> int:
    return round(math.exp(rng.uniform(math.log(low), math.log(high))))


def _width(rng: random.Random, low: int = 16, high: int = 1280) -> int:
    multiple = rng.choices([64, 32, 8, 1], [4, 2, 2, 1])[0]
    return max(round(_between(rng, low, high) / multiple), 1) * multiple


def _image(rng: random.Random, taps: int) -> Shape:
    height = _between(rng, 7, 720)
    width = height if rng.random() < 0.5 else round(height * rng.uniform(0.6, 1.9))
    channels = _width(rng)
    filters = channels if rng.random() < 0.5 else _width(rng, channels // 4 + 8, channels * 4)
    batch = rng.choice([1, 1, 1, 2, 3, 4, 8, 12, 16, 32, 48, 128])
    return Shape(batch, channels, filters, (height, width), (taps, taps))


def dense(rng: random.Random) -> Shape:
    stride, dilation = rng.choices([(1, 1), (2, 1), (1, 2), (1, 4)], [14, 4, 1, 1])[0]
    return replace(_image(rng, 3), stride=stride, dilation=dilation)


def pointwise(rng: random.Random) -> Shape:
    return replace(_image(rng, 1), stride=rng.choice([1, 1, 1, 1, 2]))


def wide(rng: random.Random) -> Shape:
    return replace(_image(rng, 1), window=rng.choice([(5, 5), (7, 7), (9, 9), (1, 7), (7, 1)]))


def stem(rng: random.Random) -> Shape:
    taps, stride = rng.choice([(3, 1), (3, 2), (5, 2), (7, 2), (4, 4), (11, 4), (14, 14)])
    channels, filters = rng.choice([1, 3, 3, 4, 6]), _width(rng, 16, 384)
    return replace(_image(rng, taps), channels=channels, filters=filters, stride=stride)


def head(rng: random.Random) -> Shape:
    return replace(_image(rng, rng.choice([1, 3, 3, 7])), filters=rng.choice([1, 2, 3, 4, 19, 21]))


def depthwise(rng: random.Random) -> Shape:
    shape = _image(rng, rng.choice([3, 3, 3, 5, 5, 7, 9, 13, 21]))
    return replace(
        shape, filters=shape.channels, groups=shape.channels, stride=rng.choice([1, 1, 2])
    )


def grouped(rng: random.Random) -> Shape:
    groups = rng.choice([2, 4, 7, 8, 13, 16, 32, 64])
    channels = groups * rng.choice([2, 4, 8, 16, 24, 48, 56])
    shape = replace(_image(rng, 3), channels=channels, filters=channels, groups=groups)
    return replace(shape, stride=rng.choice([1, 1, 1, 2]))


def upsample(rng: random.Random) -> Shape:
    return replace(_image(rng, rng.choice([2, 3, 4])), stride=2, transposed=True)


def audio(rng: random.Random) -> Shape:
    shape = replace(_image(rng, 1), space=(1, _between(rng, 200, 200_000)))
    if rng.random() < 0.3:
        stride = rng.choice([2, 4, 5, 8])
        return replace(shape, window=(1, 2 * stride), stride=stride, transposed=rng.random() < 0.5)
    return replace(shape, window=(1, rng.choice([3, 5, 7, 9, 15])), dilation=rng.choice([1, 3, 9]))


def volume(rng: random.Random) -> Shape:
    shape = _image(rng, 3)
    window = rng.choice([(3, 3, 3), (3, 3, 3), (1, 3, 3), (3, 1, 1)])
    space = (_between(rng, 3, 96), *shape.space)
    return replace(shape, space=space, window=window, stride=rng.choice([1, 1, 1, 2]))


def trunk(rng: random.Random) -> Shape:
    """A layer of a classifier in training, where channels double as the image halves."""
    level, taps = rng.randrange(4), rng.choice([1, 1, 3])
    side, channels = rng.choice([6, 7, 8, 10, 12]) << level, rng.choice([384, 512, 640]) >> level
    widths = [channels, channels * (rng.choice([2, 4]) if taps == 1 else 1)]
    rng.shuffle(widths)
    batch, stride = rng.choice([24, 32, 48, 80, 96, 128]), rng.choice([1, 1, 1, 2])
    return Shape(batch, widths[0], widths[1], (side * stride,) * 2, (taps, taps), stride)


Family = Callable[[random.Random], Shape]
FAMILIES: list[Family] = [
    *(dense, pointwise, depthwise, audio, dense, volume, wide),
    *(dense, stem, grouped, pointwise, upsample, head),
]


def _draw(family: Family, rng: random.Random, device: str, multiple: int) -> Shape:
    while True:
        shape = family(rng)
        *outer, width = shape.space
        shape = replace(shape, space=(*outer, math.ceil(width / multiple) * multiple))
        limits = zip(shape.work(), LIMITS[device], strict=True)
        roomy = all(size >= taps for size, taps in zip(shape.space, shape.window, strict=True))
        if roomy and all(low <= amount <= high for amount, (low, high) in limits):
            return shape


def lines(
    count: int, seed: int, device: str, multiple: int = 1, trunks: bool = False
) -> Iterator[str]:
    rng = random.Random(seed)
    for index in range(count):
        family = trunk if trunks else FAMILIES[index % len(FAMILIES)]
        shape, passes = _draw(family, rng, device, multiple), rng.choice([1, 1, 2, 4])
        space, window = ("x".join(map(str, sizes)) for sizes in (shape.space, shape.window))
        name = f"{shape.channels}->{shape.filters} at {shape.batch}x{space}, {window}"
        command = "convfp16" if device == "gpu" else "conv"
        yield f"{command} {shape.flags()} -F {passes}  # {family.__name__} {name}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=39)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sized-for", choices=LIMITS, default="gpu")
    parser.add_argument("--width-multiple", type=int, default=1, metavar="N")
    parser.add_argument("--trunks", action="store_true", help="only the even layers of classifiers")
    given = parser.parse_args()
    suite = lines(given.count, given.seed, given.sized_for, given.width_multiple, given.trunks)
    print(*suite, sep="\n")


if __name__ == "__main__":
    main()
