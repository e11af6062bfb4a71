"""Decodes video topics: FFMPEGPacket, Foxglove's CompressedVideo, and CompressedImage with a video codec."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hoi_perception.conversions.image_messages import get_frame_id, get_image_encoding, get_stamp_ns
from hoi_perception.core.array_types import Image
from hoi_perception.core.image_limits import MAX_PIXELS, validate_image_size
from hoi_perception.errors import CorruptInputError, InputError

if TYPE_CHECKING:  # importing PyAV takes 35 ms, which only video topics should pay
    from av import VideoCodecContext, VideoFrame
    from av.video.reformatter import VideoReformatter

# Publishers give the codec (h265) or their encoder (libx265, hevc_nvenc).
DECODER_PATTERNS = {
    "h264": re.compile(r"264|avc"),
    "hevc": re.compile(r"265|hevc"),
    "vp9": re.compile(r"vp9"),
    "libdav1d": re.compile(r"av1"),
}
MAX_REORDER_DISTANCE = 16  # packets; the size of H.264's decoded picture buffer
MAX_PENDING_PACKETS = 64
START_CODE = b"\x00\x00\x01"  # precedes each NAL unit
LAST_H264_SLICE_TYPE = 5
LAST_HEVC_SLICE_TYPE = 31


def _find_decoder_name(message: Any) -> str | None:
    encoding = get_image_encoding(message).lower()
    return next((name for name, pattern in DECODER_PATTERNS.items() if pattern.search(encoding)), None)


def is_video_message(message: Any) -> bool:
    """Return whether `message` is a packet of a video stream, which only a VideoMessageDecoder can decode."""
    return hasattr(message, "pts") or _find_decoder_name(message) is not None


def _is_header_only(data: bytes, decoder_name: str) -> bool:
    """Return whether `data` has parameter sets but no slice. Hardware encoders publish those as separate messages."""
    if decoder_name not in ("h264", "hevc") or START_CODE not in data[:4]:
        return False
    unit_headers = (match[1][0] for match in re.finditer(START_CODE + rb"(.)", data, re.DOTALL))
    if decoder_name == "h264":
        return all(header & 0x1F > LAST_H264_SLICE_TYPE for header in unit_headers)
    return all(header >> 1 > LAST_HEVC_SLICE_TYPE for header in unit_headers)


@dataclass(frozen=True)
class _PacketHeader:
    stamp_ns: int
    frame_id: str


@dataclass(frozen=True, eq=False)
class DecodedVideoFrame:
    stamp_ns: int
    frame_id: str
    packet_index: int  # counts the decoder's messages from 0, and increases from frame to frame
    _frame: VideoFrame
    _reformatter: VideoReformatter

    def convert_to_bgr(self) -> Image:
        """Return (height, width, 3) uint8. One decoder's frames share a converter: convert them on one thread."""
        validate_image_size(self._frame.height, self._frame.width)
        return np.ascontiguousarray(self._reformatter.reformat(self._frame, format="bgr24", threads=1).to_ndarray())


class VideoMessageDecoder:
    """Decodes one topic. It must receive every message, in order."""

    def __init__(self) -> None:
        self._decoder_name = ""
        self._context: VideoCodecContext
        self._reformatter: VideoReformatter
        self._packet_count = 0
        self._has_keyframe = False
        self._pending: dict[int, _PacketHeader] = {}  # by packet index: packets whose frame has not been output

    def decode_message(self, message: Any) -> list[DecodedVideoFrame]:
        """Return the frames that `message` completes: none before the first keyframe, and late ones with B-frames.

        Raises:
            InputError: The codec is unsupported or the packet is corrupt. Later messages can still be decoded.
        """
        import av

        packet_index = self._packet_count
        self._packet_count += 1
        self._select_decoder(message)
        data = bytes(message.data)
        if not data:  # FFmpeg would read an empty packet as the end of the stream
            return []
        is_header_only = _is_header_only(data, self._decoder_name)
        packet: Any = av.Packet(data)
        packet.pts = packet_index
        try:
            frames = self._context.decode(packet)
        except av.FFmpegError as error:
            if not self._has_keyframe or is_header_only:
                return []
            raise CorruptInputError(f"a {self._decoder_name} packet cannot be decoded: {error.strerror}") from error
        if not is_header_only:
            self._pending[packet_index] = _PacketHeader(get_stamp_ns(message), get_frame_id(message))
            self._pending.pop(packet_index - MAX_PENDING_PACKETS, None)  # bounds memory if no keyframe comes
        return self._attach_headers(frames)

    def flush_frames(self) -> list[DecodedVideoFrame]:
        """End the stream and return the frames that reordering has delayed."""
        return self._attach_headers(self._context.decode(None)) if self._pending else []

    def _select_decoder(self, message: Any) -> None:
        import av

        decoder_name = _find_decoder_name(message)
        if decoder_name is None:
            raise InputError(f"video encoding is {get_image_encoding(message)!r}; expected H.264, H.265, VP9 or AV1")
        if decoder_name != self._decoder_name:
            self._context = av.VideoCodecContext.create(decoder_name, "r")  # type: ignore[assignment]
            self._context.thread_count = 1  # each frame thread would delay the output by one frame
            self._context.options = {"max_pixels": str(MAX_PIXELS)}
            self._reformatter = av.video.reformatter.VideoReformatter()
            self._decoder_name = decoder_name
            self._has_keyframe = False
            self._pending.clear()

    def _attach_headers(self, frames: list[VideoFrame]) -> list[DecodedVideoFrame]:
        decoded_frames = []
        for frame in frames:
            # Drop the packets that will produce no frame: those before the first keyframe, and skipped ones.
            may_reorder = self._has_keyframe and self._context.has_b_frames
            oldest_index = (frame.pts or 0) - (MAX_REORDER_DISTANCE if may_reorder else 0)
            self._pending = {index: header for index, header in self._pending.items() if index >= oldest_index}
            self._has_keyframe = True
            if self._pending:
                packet_index, header = self._pop_earliest_header(by_stamp=bool(may_reorder))
                decoded_frames.append(
                    DecodedVideoFrame(
                        stamp_ns=header.stamp_ns,
                        frame_id=header.frame_id,
                        packet_index=packet_index,
                        _frame=frame,
                        _reformatter=self._reformatter,
                    )
                )
        return decoded_frames

    def _pop_earliest_header(self, *, by_stamp: bool) -> tuple[int, _PacketHeader]:
        """Frames are output in capture order, whether the publisher stamps packets in capture or in decoding order."""
        packet_index = min(self._pending)
        header = self._pending.pop(packet_index)
        if by_stamp and self._pending:
            earliest_index = min(self._pending, key=lambda index: self._pending[index].stamp_ns)
            if self._pending[earliest_index].stamp_ns < header.stamp_ns:
                header, self._pending[earliest_index] = self._pending[earliest_index], header
        return packet_index, header
