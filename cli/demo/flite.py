"""Speech from the flite library, with the times that `flite -psdur` prints and the word of each phone."""

import ctypes
import ctypes.util
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

POINTER = ctypes.c_void_p
TEXT = ctypes.c_char_p


@dataclass(frozen=True)
class Phone:
    name: str
    start: float
    end: float


@dataclass(frozen=True)
class Word:
    text: str
    phones: list[Phone]


class Voice(ctypes.Structure):
    """The first fields of `cst_voice`."""

    _fields_ = (("name", TEXT), ("features", POINTER))


@cache
def function(name: str, result: Any, *arguments: Any, library: str = "flite") -> Any:
    path = ctypes.util.find_library(library)
    if path is None:
        raise SystemExit(f"lib{library} is missing; on Debian, install the package flite")
    found = getattr(ctypes.CDLL(path), name)
    found.restype, found.argtypes = result, arguments
    return found


@cache
def load_voice(name: str) -> Any:
    function("flite_init", ctypes.c_int)()
    return function(f"register_cmu_us_{name}", ctypes.POINTER(Voice), TEXT, library=f"flite_cmu_us_{name}")(None)


def speak(text: str, voice_name: str, pitch: float, stretch: float, wav: Path) -> list[Word]:
    """Writes `wav` and returns its words. Pauses are the gaps between them."""
    voice = load_voice(voice_name)
    for feature, value in (b"f0_shift", pitch), (b"duration_stretch", stretch):
        function("feat_set_float", None, POINTER, TEXT, ctypes.c_float)(voice.contents.features, feature, value)
    function("srand", None, ctypes.c_uint, library="c")(1)  # The vocoder draws its noise from rand().
    utterance = function("flite_synth_text", POINTER, TEXT, POINTER)(text.encode(), voice)
    wave = function("utt_wave", POINTER, POINTER)(utterance)
    if function("cst_wave_save_riff", ctypes.c_int, POINTER, TEXT)(wave, bytes(wav)) != 0:
        raise OSError(f"cannot write {wav}")

    string = function("ffeature_string", TEXT, POINTER, TEXT)
    segments = function("utt_relation", POINTER, POINTER, TEXT)(utterance, b"Segment")
    segment = function("relation_head", POINTER, POINTER)(segments)
    words: list[Word] = []
    start, last_token = 0.0, None
    while segment:
        name = string(segment, b"name").decode()
        end = function("ffeature_float", ctypes.c_float, POINTER, TEXT)(segment, b"end")
        if name != "pau":
            path = b"R:SylStructure.parent.parent.R:Token.parent"
            token = function("path_to_item", POINTER, POINTER, TEXT)(segment, path)
            if token != last_token:
                words.append(Word(string(token, b"name").decode().lower(), []))
            words[-1].phones.append(Phone(name, start, end))
            last_token = token
        start, segment = end, function("item_next", POINTER, POINTER)(segment)
    function("delete_utterance", None, POINTER)(utterance)
    return words
