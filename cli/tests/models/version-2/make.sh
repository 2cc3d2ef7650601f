#!/bin/bash
# Made this folder's files with the first release to write format version 2. The model has every kind of section.
# Usage: make.sh SENONE
set -euo pipefail
senone=$(realpath "$1")
here=$(cd "$(dirname "$0")" && pwd)
cd "$(mktemp -d)"

for speaker in awb1 slt1; do
    mkdir -p corpus/$speaker
    cp "$here"/../../../demo/data/train/$speaker/*_0[1-6].* corpus/$speaker
done
"$senone" train corpus --from "$here/../version-1/sat.senone" --leaves 40 --gaussians 40 --covariance semitied \
    --classes 2 -o "$here/semitied.senone"

mkdir probe
echo "probe $here/../version-1/wide.ark:6" > probe/feats.scp
"$senone" features probe --model "$here/semitied.senone" --likelihoods -o "ark:$here/semitied.likelihoods.ark"

# The first release to write compact sections made these.
"$senone" export "$here/../version-1/sat.senone" --format compact --language English -o "$here/compact.senone"
"$senone" features probe --model "$here/compact.senone" --likelihoods -o "ark:$here/compact.likelihoods.ark"

# The first release to write packed sections made this.
"$senone" export "$here/compact.senone" --format compact -o "$here/packed.senone"
