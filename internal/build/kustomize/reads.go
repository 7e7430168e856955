package kustomize

import "fairlead.dev/internal/source/artifact"

// Reads records every answer that a build got from its tree: contents,
// listings, and whether a path is a file, a folder or missing. It does not keep
// the tree alive.
type Reads struct {
	digest  string
	answers map[string]read
}

type read struct {
	artifact.Info
	// opened is false if only the kind mattered.
	opened bool
}

// answerOverhead estimates the memory of an answer, without its path.
const answerOverhead = 96

func newReads(tree *artifact.Tree, opened map[string]bool) *Reads {
	r := &Reads{digest: tree.Digest(), answers: make(map[string]read, len(opened))}
	for name := range opened {
		r.answers[name] = read{Info: tree.Stat(name), opened: opened[name]}
	}
	return r
}

// HoldFor reports whether tree gives the same answers, and so the same build.
func (r *Reads) HoldFor(tree *artifact.Tree) bool {
	if tree.Digest() == r.digest {
		return true
	}
	for name, was := range r.answers {
		if now := tree.Stat(name); now.Kind != was.Kind || was.opened && now.Hash != was.Hash {
			return false
		}
	}
	return true
}

// Size estimates the record's memory in bytes.
func (r *Reads) Size() int64 {
	size := 0
	for name := range r.answers {
		size += len(name) + answerOverhead
	}
	return int64(size)
}
