package kustomize

import (
	"context"
	"errors"
	"fmt"
	"path"

	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/text/yamlfile"
	"fairlead.dev/internal/worker"
)

// A folder is sent with its manifests and subfolders, up to this much. Each entry counts as entryBytes more.
const (
	prefetchBytes = 256 << 10
	entryBytes    = 64
)

// host is a build's side in the calling process. The tree, the keys and the network stay here.
type host struct {
	Request
	ctx context.Context
	// sent has every path that the worker has been told of, as source.opened does.
	sent        map[string]bool
	fetched     map[string][]byte
	remoteBytes int64
}

func newHost(ctx context.Context, request Request) *host {
	if request.Secrets == nil {
		request.Secrets = &redact.Set{}
	}
	return &host{Request: request, ctx: ctx, sent: map[string]bool{}, fetched: map[string][]byte{}}
}

func (h *host) build(postRender bool) (*Output, error) {
	dir := artifact.Clean(h.Path)
	if !h.Tree.Exists(dir) {
		return nil, fmt.Errorf("%w: the source has no folder %s", ErrPathNotFound, dir)
	}
	r, err := job.Run(h.ctx, task{
		Dir: dir, Overrides: h.Overrides, PostRender: postRender, CanDecrypt: h.Decrypt != nil, First: h.stat(dir),
	}, h.answer)
	h.Secrets.Add(r.Secrets...)
	switch {
	case err == nil:
		return &Output{Documents: r.Documents, Reads: newReads(h.Tree, r.Opened), UsedRemote: len(h.fetched) > 0}, nil
	case errors.Is(err, worker.ErrRefused):
		return nil, &RefusedError{Err: err, Reads: newReads(h.Tree, h.sent)}
	// A location is spared masking, since a value such as "1" or "app" would blot it out.
	case r.ErrorPath != "" || r.ErrorLine > 0:
		return nil, &yamlfile.Error{Path: r.ErrorPath, Line: r.ErrorLine, Err: h.Secrets.Error(err)}
	case r.Duplicate:
		return nil, err
	}
	return nil, h.Secrets.Error(err)
}

func (h *host) answer(q question) (a answer, err error) {
	switch q.Kind {
	case askStat:
		a = h.stat(q.Name)
	case askFile:
		h.sent[q.Name] = true
		a.Content, err = h.Tree.ReadFile(q.Name)
	case askFolder:
		if a = h.stat(q.Name); a.Kind != artifact.Dir {
			_, err = h.Tree.ReadDir(q.Name)
		}
	case askRemoteFile:
		a.Content, err = h.fetch(input{name: q.Name, url: q.URL})
	case askDecryption:
		a.Content, err = h.Decrypt(q.Name, q.Content)
	}
	return a, err
}

// stat answers with a folder's entries too, and with as much below it as the budget allows.
func (h *host) stat(name string) answer {
	a := answer{Kind: h.Tree.Stat(name).Kind, Folders: map[string]map[string]artifact.Kind{}, Files: map[string][]byte{}}
	h.sent[name] = h.sent[name] || a.Kind == artifact.Dir
	budget := prefetchBytes
	for queue := []string{name}; len(queue) > 0 && budget > 0; queue = queue[1:] {
		at := queue[0]
		if names, err := h.Tree.ReadDir(at); err == nil {
			h.sent[at], a.Folders[at] = true, make(map[string]artifact.Kind, len(names))
			for _, entry := range names {
				child := path.Join(at, entry)
				a.Folders[at][entry], queue, budget = h.Tree.Stat(child).Kind, append(queue, child), budget-entryBytes
				if _, known := h.sent[child]; !known {
					h.sent[child] = false
				}
			}
		} else if content, err := h.Tree.ReadFile(at); err == nil && len(content) < budget && manifestName.MatchString(at) {
			h.sent[at], a.Files[at], budget = true, content, budget-len(content)
		}
	}
	return a
}
