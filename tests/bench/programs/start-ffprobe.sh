# shellcheck shell=sh
# programs: /usr/bin/ffprobe
# packages: ffmpeg
prepare() { ffmpeg -v error -f lavfi -i sine=d=1 train.wav; ffmpeg -v error -f lavfi -i sine=d=1 test.flac; }
train() { repeat 2 /usr/bin/ffprobe -v error -show_format train.wav; }
measure() { repeat 6 /usr/bin/ffprobe -v error -show_streams test.flac; }
