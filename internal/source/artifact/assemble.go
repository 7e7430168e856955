package artifact

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
)

// Piece is a file's content or, with a cause, a symlink that cannot be followed.
type Piece struct {
	Content     []byte
	BrokenCause string
}

// Assemble makes a tree of pieces by path, and keeps their slices. It refuses
// paths that no archive could hold.
func Assemble(pieces map[string]Piece, limits Limits) (*Tree, error) {
	layout := newLayout(limits.WithDefaults().MaxFiles)
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(pieces)) {
		added := newFile(pieces[name].Content)
		added.cause = pieces[name].BrokenCause
		if err := layout.add(name, added); err != nil {
			return nil, err
		}
		digest.Write(append([]byte(name+"\x00"+added.cause), added.hash[:]...))
	}
	tree, err := layout.tree()
	if err != nil {
		return nil, err
	}
	tree.digest = fmt.Sprintf("sha256:%x", digest.Sum(nil))
	return tree, nil
}

// Piece returns what lies at one of the paths that Files lists.
func (t *Tree) Piece(name string) Piece {
	found := t.lookup(name)
	if found.link != nil {
		return Piece{BrokenCause: found.link.Cause}
	}
	return Piece{Content: slices.Clip(found.content)}
}
