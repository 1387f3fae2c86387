"""edgecap through ctypes, as a screen reader's add-on would call it.

Usage: screen_reader.py LIBRARY PHOTO

ctypes releases the interpreter during a call, so run `describe` on a worker thread, and call
`cancel` when the user presses another key.
"""

import sys
from ctypes import CDLL, POINTER, Structure, byref, c_char_p, c_size_t, c_void_p
from pathlib import Path

CANCELLED = 6


class Description(Structure):
    """The start of `edgecap_description`, which is all that this reads."""

    _fields_ = (("text", c_char_p),)


class Captioner:
    def __init__(self, library: str) -> None:
        self.edgecap, self.handle, model = CDLL(library), c_void_p(), c_void_p()
        self.edgecap.edgecap_last_error.restype = c_char_p
        self.check(self.edgecap.edgecap_model_open(None, byref(model)))
        code = self.edgecap.edgecap_captioner_new(model, None, byref(self.handle))
        self.edgecap.edgecap_model_free(model)
        self.check(code)

    def describe(self, image: bytes) -> str | None:
        """What to say, or `None` if it was cancelled."""
        result, describe = POINTER(Description)(), self.edgecap.edgecap_describe_image
        code = describe(self.handle, image, c_size_t(len(image)), None, byref(result))
        if code == CANCELLED:
            return None
        self.check(code)
        text: str = result.contents.text.decode()
        self.edgecap.edgecap_description_free(result)
        return text

    def cancel(self) -> None:
        self.edgecap.edgecap_cancel(self.handle)

    def close(self) -> None:
        """Gives all the memory back."""
        self.edgecap.edgecap_captioner_free(self.handle)
        self.handle = c_void_p()

    def check(self, code: int) -> None:
        if code:
            raise OSError(self.edgecap.edgecap_last_error().decode())


if __name__ == "__main__":
    captioner = Captioner(sys.argv[1])
    print(captioner.describe(Path(sys.argv[2]).read_bytes()))
    captioner.close()
