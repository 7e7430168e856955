package ownership

import (
	"bytes"
	"crypto/sha256"
	"iter"
	"slices"

	"fairlead.dev/internal/manifest"
)

// hash stands for an object's id. A collision can only keep an object.
type hash [6]byte

func hashOf(id manifest.ID) hash {
	sum := sha256.Sum256([]byte(id.Encode()))
	return hash(sum[:len(hash{})])
}

// pack joins hashes for a status.
func pack(hashes []hash) (packed []byte) {
	slices.SortFunc(hashes, func(a, b hash) int { return bytes.Compare(a[:], b[:]) })
	for _, h := range slices.Compact(hashes) {
		packed = append(packed, h[:]...)
	}
	return packed
}

func unpack(packed []byte) iter.Seq[hash] {
	return func(yield func(hash) bool) {
		for rest := packed; len(rest) >= len(hash{}) && yield(hash(rest)); {
			rest = rest[len(hash{}):]
		}
	}
}

func contains(packed []byte, wanted hash) bool {
	for h := range unpack(packed) {
		if h == wanted {
			return true
		}
	}
	return false
}
