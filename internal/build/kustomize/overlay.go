package kustomize

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"
)

const (
	sourceRoot = "/<source>"
	stagedRoot = "/<staged>"
)

var stagedPath = regexp.MustCompile(stagedRoot + `/\d+`)

// overlay is the file system that kustomize sees. It holds only what was staged.
type overlay struct {
	// A build calls only ReadFile and CleanedAbs. The rest find an empty memory.
	filesys.FileSystem
	files map[string][]byte
	// labels says what each path below stagedRoot stands for.
	labels map[string]string
}

func newOverlay() *overlay {
	return &overlay{FileSystem: filesys.MakeFsInMemory(), files: map[string][]byte{}, labels: map[string]string{}}
}

// mounted returns the overlay's path for a path in the source.
func mounted(name string) string { return path.Join(sourceRoot, name) }

// place stages content at a source path, unless other content is there already.
func (o *overlay) place(name string, content []byte) bool {
	if existing, taken := o.files[mounted(name)]; taken {
		return bytes.Equal(existing, content)
	}
	o.files[mounted(name)] = content
	return true
}

// reserve returns an unused path, which messages will show as label.
func (o *overlay) reserve(label string) string {
	name := stagedRoot + "/" + strconv.Itoa(len(o.labels))
	o.labels[name] = label
	return name
}

// add stages content at a path of its own. One file can thus be a manifest,
// which is cleaned up, and a generator's input, which is not.
func (o *overlay) add(label string, content []byte) string {
	name := o.reserve(label)
	o.files[name] = content
	return name
}

// sourcePaths turns the overlay's paths in a message back into the source's.
func (o *overlay) sourcePaths(message string) string {
	message = stagedPath.ReplaceAllStringFunc(message, func(name string) string { return o.labels[name] })
	return strings.NewReplacer(sourceRoot+"/", "", sourceRoot, ".").Replace(message)
}

// ReadFile implements filesys.FileSystem.
func (o *overlay) ReadFile(name string) ([]byte, error) {
	if content, found := o.files[path.Clean(name)]; found {
		return content, nil
	}
	return nil, fs.ErrNotExist
}

// CleanedAbs takes all but a staged file for a folder: staging has checked that.
func (o *overlay) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = path.Clean(name)
	if _, isFile := o.files[name]; isFile {
		return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
	}
	return filesys.ConfirmedDir(name), "", nil
}
