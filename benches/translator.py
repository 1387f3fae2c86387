"""What the translations of a network into a peer's format have in common."""

from abc import ABC, abstractmethod

from pack import Fields, Network, main_input, window


class Translator(ABC):
    """Gives each peer the layers that its own exporter would, which are those it is tuned for. So a
    transformer's values are sequences of tokens, and all others are maps."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.maps = {0: "picture"}
        self.sequences: dict[int, str] = {}

    def translate(self) -> None:
        for value, (kind, fields) in enumerate(self.network.operators, 1):
            is_linear = kind == "conv" and window(fields)[0] == 1
            if kind in ("positions", "layer_norm", "attention") or (
                is_linear and main_input(fields) in self.sequences
            ):
                self.sequences[value] = self.on_tokens(kind, fields)
            else:
                self.maps[value] = self.on_map(kind, fields)

    def map(self, value: int) -> str:
        if value not in self.maps:
            self.maps[value] = self.to_map(self.sequences[value], *self.network.shapes[value])
        return self.maps[value]

    def tokens(self, value: int) -> str:
        if value not in self.sequences:
            self.sequences[value] = self.to_tokens(self.maps[value], *self.network.shapes[value])
        return self.sequences[value]

    @abstractmethod
    def on_map(self, kind: str, fields: Fields) -> str:
        """Adds an operator, and returns the name of its result."""

    @abstractmethod
    def on_tokens(self, kind: str, fields: Fields) -> str: ...

    @abstractmethod
    def to_map(self, tokens: str, channels: int, side: int) -> str: ...

    @abstractmethod
    def to_tokens(self, map_: str, channels: int, side: int) -> str: ...
