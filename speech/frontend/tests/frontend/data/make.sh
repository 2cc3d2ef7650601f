#!/bin/sh
# Makes the compressed fixtures from the sweep that `signals.rs` defines. Needs ffmpeg, oggenc, mkvmerge and mutagen.
set -eu
cd "$(dirname "$0")"
sweep() {
    rate=$1 channels=$2
    shift 2
    left='sin(2*PI*(200*t+2500*t*t))*sin(PI*t/0.4)/4'
    [ "$channels" = 1 ] && formula=$left || formula="$left|$left/2"
    ffmpeg -v error -y -f lavfi -i "aevalsrc=$formula:s=$rate:d=0.4" -fflags +bitexact "$@"
}
sweep 16000 1 -sample_fmt s16 -frame_size 1024 -metadata_header_padding 0 mono.flac
sweep 8000 1 -c:a pcm_s16be mono.aiff
sweep 16000 1 -c:a adpcm_ima_wav adpcm.wav
sweep 16000 1 -c:a pcm_s16le -f wav - | oggenc --quiet --quality=-1 --serial=1 --ignorelength -o mono.ogg -
sweep 44100 2 -c:a libvorbis stereo.ogg
sweep 16000 1 -b:a 32k mono.mp3
sweep 44100 2 -b:a 96k stereo.mp3
sweep 16000 1 -c:a aac -b:a 48k mono.m4a
sweep 48000 2 -c:a aac -b:a 96k -movflags +faststart stereo.m4a
sweep 16000 1 -c:a alac -sample_fmt s16p alac.m4a
sweep 48000 1 -c:a libopus -b:a 96k -application lowdelay mono.opus
sweep 48000 2 -c:a libopus -b:a 160k -strict experimental opus.mp4
sweep 8000 1 -c:a pcm_s16le mono.w64
# Files that do not say where the recording starts, or where it ends.
sweep 16000 1 -b:a 32k -write_xing 0 untagged.mp3
ffmpeg -v error -y -i untagged.mp3 -fflags +bitexact -c copy copied.mp3
sweep 16000 1 -c:a aac -b:a 48k mono.aac
sweep 16000 1 -c:a aac -b:a 48k -movflags empty_moov -frag_duration 200000 fragmented.m4a
sweep 48000 1 -c:a libopus -b:a 96k -live 1 -f webm - >live.webm
mkvmerge --quiet --deterministic 1 -o laced.mka mono.opus
printf ';FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=4\ntitle=One\n' >chapters.txt
sweep 16000 1 -i chapters.txt -map_metadata 1 -c:a aac -b:a 48k chapters.mkv
sweep 16000 1 -i chapters.txt -map_metadata 1 -c:a aac -b:a 48k chapters.m4b
rm chapters.txt
# Videos, with the sound in step or half a second after the picture.
video() {
    ffmpeg -v error -y -f lavfi -i color=s=16x16:r=10:d=1 -itsoffset "$1" -i mono.flac -fflags +bitexact -c:v mpeg4 -c:a "$2" "$3"
}
video 0 aac video.mov
video 0.5 alac late.mp4
video 0.5 copy late.mkv
ffmpeg -v error -y -i video.mov -fflags +bitexact -an -c copy mute.mp4
# The delay and length in Apple's tag, with no edit list.
sweep 16000 1 -c:a aac -b:a 48k -use_editlist 0 itunes.m4a
python3 -c 'from mutagen.mp4 import MP4
file = MP4("itunes.m4a")
file["----:com.apple.iTunes:iTunSMPB"] = b" 00000000 00000400 00000300 0000000000001900"
file.save(padding=lambda _: 0)'
