package kustomize

import (
	"maps"
	"path"
	"slices"

	"fairlead.dev/internal/source/artifact"
)

// question is what a worker asks of the process that holds the source and the keys.
type question struct {
	Kind questionKind
	// Name and URL are those of an input.
	Name, URL string
	// Content is the text to decrypt.
	Content []byte
}

type questionKind int

const (
	askStat questionKind = iota
	askFile
	askFolder
	askRemoteFile
	askDecryption
)

// answer holds what was asked for, and to save questions, what is likely to be asked next.
type answer struct {
	Kind    artifact.Kind
	Content []byte
	// Folders holds the kind of each entry, and Files the content, by path.
	Folders map[string]map[string]artifact.Kind
	Files   map[string][]byte
}

// source is a worker's view of the tree.
type source struct {
	ask     func(question) (answer, error)
	folders map[string]map[string]artifact.Kind
	files   map[string][]byte
	// opened has every path that the build has looked at. It is false if only the kind mattered.
	opened map[string]bool
}

func newSource(first answer, ask func(question) (answer, error)) *source {
	s := &source{ask: ask, folders: map[string]map[string]artifact.Kind{}, files: map[string][]byte{}, opened: map[string]bool{}}
	s.remember(first)
	return s
}

func (s *source) remember(a answer) {
	maps.Copy(s.folders, a.Folders)
	maps.Copy(s.files, a.Files)
}

func (s *source) kind(name string) artifact.Kind {
	if _, known := s.opened[name]; !known {
		s.opened[name] = false
	}
	if _, listed := s.folders[name]; listed {
		return artifact.Dir
	}
	if entries, listed := s.folders[path.Dir(name)]; listed {
		return entries[path.Base(name)]
	}
	// Every path has a kind, so this question cannot fail.
	a, _ := s.ask(question{Kind: askStat, Name: name})
	s.remember(a)
	return a.Kind
}

func (s *source) file(name string) ([]byte, error) {
	s.opened[name] = true
	if content, sent := s.files[name]; sent {
		delete(s.files, name)
		return content, nil
	}
	a, err := s.ask(question{Kind: askFile, Name: name})
	return a.Content, err
}

func (s *source) list(name string) ([]string, error) {
	s.opened[name] = true
	if _, listed := s.folders[name]; !listed {
		a, err := s.ask(question{Kind: askFolder, Name: name})
		if err != nil {
			return nil, err
		}
		s.remember(a)
	}
	return slices.Sorted(maps.Keys(s.folders[name])), nil
}
