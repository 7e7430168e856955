package kustomize

import (
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/kustomize/api/krusty"

	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/text/yamlfile"
	"fairlead.dev/internal/worker"
)

var job = worker.NewJob("kustomize", work)

func init() { job.Serve() }

// StartWorker saves the first build the wait for a worker process.
func StartWorker() { job.Warm() }

// task is a build as a worker gets it.
type task struct {
	Dir       string
	Overrides Overrides
	// PostRender keeps the order of the objects, and leaves encrypted ones as they are.
	PostRender bool
	CanDecrypt bool
	// First describes Dir.
	First answer
}

// result comes with an error too, which is not masked yet.
type result struct {
	Documents []Document
	Opened    map[string]bool
	Secrets   []string
	// ErrorPath and ErrorLine locate the error. Duplicate says that it names only objects and files.
	ErrorPath string
	ErrorLine int
	Duplicate bool
}

// build is the state of one build in its worker.
type build struct {
	task
	// Secrets receives the Secret values that the build comes across.
	Secrets *redact.Set
	started time.Time
	source  *source
	overlay *overlay
	parser  yamlfile.Parser

	// folders is false for a folder that is being staged, and true once it is.
	folders map[string]bool
	// plain holds decrypted and encoded files, so that neither is done twice.
	plain        map[string][]byte
	declarations []declaration
	patches      []stagedPatch
	customSchema bool
	// stagedFolders and stagedObjects describe the overlay, by its paths.
	stagedFolders map[string]stagedFolder
	stagedObjects map[string][]stagedObject
}

func newBuild(t task, ask func(question) (answer, error)) *build {
	return &build{
		task: t, Secrets: &redact.Set{}, started: time.Now(), source: newSource(t.First, ask), overlay: newOverlay(),
		folders: map[string]bool{}, plain: map[string][]byte{},
		stagedFolders: map[string]stagedFolder{}, stagedObjects: map[string][]stagedObject{},
	}
}

func work(t task, ask func(question) (answer, error)) (result, error) {
	b := newBuild(t, ask)
	documents, err := b.execute()
	r := result{Documents: documents, Opened: b.source.opened, Secrets: b.Secrets.Values(), Duplicate: errors.Is(err, errDuplicate)}
	if located, found := errors.AsType[*yamlfile.Error](err); found {
		r.ErrorPath, r.ErrorLine, err = located.Path, located.Line, located.Err
	}
	return r, err
}

func (b *build) execute() (documents []Document, err error) {
	// kyaml panics on some bad input, with a message that names the cause.
	defer func() {
		if cause := recover(); cause != nil {
			documents, err = nil, fmt.Errorf("kustomize cannot handle this input: %s", b.tidy(fmt.Sprint(cause)))
		}
	}()
	b.source.kind(b.Dir)
	if err := b.stageFolder(b.Dir, &b.Overrides); err != nil {
		return nil, err
	}
	dir, order := mounted(b.Dir), krusty.ReorderOptionNone
	if !b.PostRender {
		if documents, done, err := b.runInBatches(dir); done {
			return documents, err
		}
		order = krusty.ReorderOptionUnspecified
	}
	if documents, err = b.run(dir, order, &yamlfile.Size{}); err != nil {
		return nil, b.blamePatch(err, dir, order)
	}
	return documents, nil
}
