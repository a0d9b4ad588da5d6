#!/usr/bin/env bash
# Records one person's session with sox, as ARASID 5.3 did: two one-minute scripts, then four 6 s sentences.
# Usage: local/record_lab.sh [options] <corpus-dir> <person>
# Takes that exist are kept, so it can be run again after an interruption. Write microphones.csv beside them.
set -euo pipefail

channels=7         # microphones on the interface
rate=44100
script_seconds=60
sentence_seconds=6
input=-d           # sox's input: -d is the default device, and "-t alsa hw:1" is another

# shellcheck source=utils/parse_options.sh
. "$(dirname "$0")/../utils/parse_options.sh"
[ $# -eq 2 ] || { usage >&2 && exit 2; }
command -v sox >/dev/null || die "recording needs sox"
case $2 in "" | .* | */*) die "a person's name cannot be empty, start with a dot, or hold a slash" ;; esac
read -r -a source <<<"$input"
umask 077 # voices are personal data

for take in enroll/script{1,2} test/sentence{1,2,3,4}; do
  file=$1/$2/$take.wav
  [ ! -f "$file" ] || continue
  case $take in enroll/*) seconds=$script_seconds ;; *) seconds=$sentence_seconds ;; esac
  read -r -p "$2: press Enter and read ${take#*/} for $seconds s " _
  mkdir -p "$(dirname "$file")"
  partial=$(dirname "$file")/.recording.wav
  sox -c "$channels" -r "$rate" "${source[@]}" -b 32 -t wav "$partial" trim 0 "$seconds"
  mv "$partial" "$file"
done
