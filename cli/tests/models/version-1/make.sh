#!/bin/bash
# Makes this folder's files with release 0.1.0 (commit d17a105), the last to write format version 1.
# Usage: make.sh SENONE
# Seven broad phones and twelve utterances (enough for LDA) keep each model small.
set -euo pipefail
senone=$(realpath "$1")
here=$(cd "$(dirname "$0")" && pwd)
demo=$here/../../../demo/data
cd "$(mktemp -d)"

for speaker in awb1 slt1; do
    mkdir -p corpus/$speaker
    cp "$demo"/train/$speaker/*_0[1-6].* corpus/$speaker
done
cat corpus/*/*.lab | tr 'A-Z' 'a-z' | tr -cs "a-z'" '\n' | sort -u > words
awk 'NR == FNR { wanted[$1]; next } $1 in wanted {
    line = $1
    for (at = 2; at <= NF; at++) line = line " " ($at ~ /^[ie]/ ? "i" : $at ~ /^a/ ? "a" : $at ~ /^[ou]/ ? "u" : \
        $at ~ /^[mn]/ ? "n" : $at ~ /^[lrwy]/ ? "l" : $at ~ /^([fvszh]|.h)/ ? "s" : "t")
    print line
}' words "$demo/lexicon.txt" > lexicon.txt
printf -- '--num-ceps=4\n--dither=0\n--use-energy=false\n' > mfcc.conf

# A data directory of four cepstra a frame, since a covariance matrix of 39 dimensions is large.
mkdir data
"$senone" features corpus --mfcc-config mfcc.conf -o ark,scp:raw.ark,data/feats.scp
for lab in corpus/*/*.lab; do echo "$(basename "$lab" .lab) $(cat "$lab")"; done > data/text
awk '{ print $1, substr($1, 1, 4) }' data/text > data/utt2spk

# Trains a model. Records its scores for the frames of PROBE, and a checksum of all that it exports.
record() {
    local name=$1 probe=$2
    "$senone" train "${@:3}" --leaves 40 --gaussians 60 -o "$here/$name.senone"
    "$senone" features "$probe" --model "$here/$name.senone" --likelihoods -o "ark:$here/$name.likelihoods.ark"
    if "$senone" export "$here/$name.senone" -o "export/$name"; then
        echo "$name $(find "export/$name" -type f ! -path '*/.*' | LC_ALL=C sort | xargs cat | cksum)" >> "$here/exports.txt"
    fi
}

# Eight frames of each width, as data directories.
"$senone" features corpus/awb1/awb1_01.ogg -o ark,scp:wide.ark,wide.scp
cp data/feats.scp narrow.scp
for width in wide narrow; do
    echo "probe $(awk 'NR == 1 { print $2 }' $width.scp)[100:107]" > probe.scp
    "$senone" copy scp:probe.scp "ark:$here/$width.ark"
    mkdir $width
    echo "probe $here/$width.ark:6" > $width/feats.scp
    echo "probe probe" > $width/utt2spk
done

rm -f "$here/exports.txt"
for stage in mono tri lda_mllt sat; do
    record $stage wide corpus --lexicon lexicon.txt --until $stage
done
record letters wide corpus --units letters --until mono
record features narrow data --lexicon lexicon.txt --until tri
for covariance in rotation semitied full; do
    record $covariance narrow data --lexicon lexicon.txt --until tri --covariance $covariance
done

# A saved graph of a few words.
{
    printf '\\data\\\nngram 1=14\n\n\\1-grams:\n-99 <s>\n-1.1 </s>\n'
    printf -- '-1.1 %s\n' she measured the flour twice and still bread would not rise please
    printf '\n\\end\\\n'
} > lm.arpa
"$senone" decode corpus/awb1/awb1_01.ogg --model "$here/tri.senone" --lm lm.arpa --save-graph "$here/graph" -o decoded
cp lm.arpa "$here/graph/lm.arpa"

# HMMs of tables, and the log-likelihood that each gives its table.
mkdir -p "$here/hmm"
cd "$here/hmm"
awk 'BEGIN { print "x,y,kind"; for (t = 0; t < 60; t++) {
    level = int(t / 15) % 2
    printf "%.2f,%.2f,%s\n", 5 * level + sin(t * t), sin(t * t) + cos(7 * t) - 3 * level, (level + t % 3 < 2 ? "low" : "high")
} }' > table.csv
rm -f scores.txt
fit() {
    "$senone" hmm fit table.csv --states 2 "${@:2}" -o "$1.json"
    echo "$1 $("$senone" hmm score table.csv --model "$1.json" --json | sed -E 's/.*"log_likelihood":([-0-9.]+).*/\1/')" >> scores.txt
}
fit discrete --columns kind
fit mixture --columns x,y --mixtures 2
for covariance in diagonal full tied spherical rotation semitied; do
    fit $covariance --columns x,y --covariance $covariance
done
