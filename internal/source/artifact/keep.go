package artifact

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"fairlead.dev/api/core"
)

const (
	// KeepHeader asks the server to keep the requested artifact for a day, even if it is replaced meanwhile.
	// Its value lists the file names of all artifacts of that source that are to be kept.
	KeepHeader = "Fairlead-Keep"
	// MaxKept is how many replaced artifacts of one source the server keeps on request. Those named last stay.
	MaxKept = 32

	keepTimeout = 2 * time.Second
	keepRetry   = 15 * time.Second
	keepRenewal = time.Hour
)

// Keeper has source-controller keep the artifacts that apps would need after a restart. It asks while
// they are still current, since it may not be running when they are replaced. It is safe for concurrent use.
type Keeper struct {
	ask func(ctx context.Context, url string, names ...string) error

	mu sync.Mutex
	// needs are by app, and sources by the URL of their folder.
	needs   map[string][]core.Artifact
	sources map[string]*keptSource
}

type keptSource struct {
	// files are by name.
	files   map[string]*keptFile
	renewAt time.Time
	// pause is the wait after the last request, if that has failed.
	pause time.Duration
}

type keptFile struct {
	apps      int
	published time.Time
	asked     bool
}

// NewKeeper returns a Keeper that sends its requests with ask, such as Cache.Keep.
func NewKeeper(ask func(ctx context.Context, url string, names ...string) error) *Keeper {
	return &Keeper{ask: ask, needs: map[string][]core.Artifact{}, sources: map[string]*keptSource{}}
}

// Keep replaces what an app needs, and returns when to call it again, or zero. Only the first app to need an artifact
// sends a request. That names all that is needed of the source, so that a burst of commits pushes none of it out of the store.
func (k *Keeper) Keep(ctx context.Context, app string, now time.Time, needed ...core.Artifact) (next time.Time) {
	// Another publisher knows no such request.
	needed = slices.DeleteFunc(slices.Clone(needed), func(artifact core.Artifact) bool { return artifact.Path == "" })
	if len(needed) > 0 {
		next = now.Add(keepRenewal)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.replaceNeeds(app, needed)
	for _, artifact := range needed {
		folder, name := path.Split(artifact.URL)
		source := k.sources[folder]
		if !source.files[name].asked || !now.Before(source.renewAt) {
			names := source.markAsked()
			source.renewAt = now.Add(keepRenewal)
			k.mu.Unlock()
			err := k.ask(ctx, folder+names[0], names...)
			k.mu.Lock()
			// The builds are in memory, so a failure matters only after a restart, and is reported then.
			if err == nil {
				source.pause = 0
			} else {
				source.pause = min(max(2*source.pause, keepRetry), keepRenewal)
				source.renewAt = now.Add(source.pause)
			}
		}
		if source.renewAt.Before(next) {
			next = source.renewAt
		}
	}
	return next
}

// Forget is for an app that has gone. Like Keep, it must not run twice at a time for one app.
func (k *Keeper) Forget(app string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.replaceNeeds(app, nil)
}

func (k *Keeper) replaceNeeds(app string, needed []core.Artifact) {
	for _, artifact := range needed {
		folder, name := path.Split(artifact.URL)
		if k.sources[folder] == nil {
			k.sources[folder] = &keptSource{files: map[string]*keptFile{}}
		}
		files := k.sources[folder].files
		if files[name] == nil {
			files[name] = &keptFile{published: artifact.LastUpdateTime.Time}
		}
		files[name].apps++
	}
	for _, artifact := range k.needs[app] {
		folder, name := path.Split(artifact.URL)
		files := k.sources[folder].files
		if files[name].apps--; files[name].apps == 0 {
			delete(files, name)
		}
		if len(files) == 0 {
			delete(k.sources, folder)
		}
	}
	if k.needs[app] = needed; len(needed) == 0 {
		delete(k.needs, app)
	}
}

// markAsked returns the files, newest first, that the server has room for beside the current one.
func (s *keptSource) markAsked() []string {
	for _, file := range s.files {
		file.asked = true
	}
	names := slices.SortedFunc(maps.Keys(s.files), func(a, b string) int { return s.files[b].published.Compare(s.files[a].published) })
	return names[:min(len(names), MaxKept+1)]
}

// Keep asks that the artifact at url be kept, and those of its source with the given file names.
// That it is missing is an error, since a store that was lost makes its current artifacts again.
func (c *Cache) Keep(ctx context.Context, url string, names ...string) error {
	ctx, cancel := context.WithTimeout(ctx, keepTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set(KeepHeader, cmp.Or(strings.Join(names, ","), path.Base(url)))
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %s", response.Status)
	}
	return nil
}
