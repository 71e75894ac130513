#!/bin/sh
# Builds the archives, checksums.txt and the krew manifest of HEAD into a directory; see docs/install.md.
# usage: release.sh VERSION BASE_URL DIRECTORY
set -eu
tag=v$1 out=$3
export BASE_URL="${2%/}"
command -v goreleaser >/dev/null || { echo "a release needs GoReleaser 2 on the PATH" >&2; exit 1; }
git diff --quiet HEAD || echo "changes that are not committed are left out" >&2

# A clone is clean, and can have the tag before the repository does. GoReleaser refuses a tag that is on another commit.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
clone=$scratch/plumb
git -c advice.detachedHead=false clone --quiet --config core.autocrlf=false . "$clone"
git -C "$clone" rev-parse --quiet --verify "refs/tags/$tag" >/dev/null || git -C "$clone" -c tag.gpgSign=false tag "$tag"
# Go marks the version of a tree with untracked files as dirty.
mkdir -p "$clone/.git/info"
echo /dist/ >>"$clone/.git/info/exclude"

# Go notes the tag's commit in the module cache, where a trial release must not leave it. So this one has its own, filled from the user's.
GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"
export GOPROXY GOMODCACHE="$scratch/modules" GOFLAGS=-modcacherw
(cd "$clone" && GORELEASER_CURRENT_TAG=$tag goreleaser release --skip=publish,announce --timeout=2h)

mkdir -p "$out"
rm -f "$out"/plumb_*.tar.gz "$out"/plumb_*.zip
for file in "$clone"/dist/plumb_*.tar.gz "$clone"/dist/plumb_*.zip "$clone/dist/checksums.txt" "$clone/dist/krew/plumb.yaml"; do
	cp "$file" "$out/"
done
