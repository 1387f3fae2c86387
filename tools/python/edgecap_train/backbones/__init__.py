"""The pretrained networks. `tools/src/convert` has a module for each, too."""

from .interface import Backbone
from .mobilenet import MobileNet
from .siglip import Siglip
from .vgg import Vgg

__all__ = ["BY_NAME", "Backbone"]

BY_NAME: dict[str, type[Backbone]] = {"mobilenet": MobileNet, "siglip": Siglip, "vgg16": Vgg}
