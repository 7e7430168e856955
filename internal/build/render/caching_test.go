package render_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/worker"
)

func apps(count int) files {
	source := files{}
	for i := range count {
		dir := fmt.Sprintf("apps/%d/", i)
		source[dir+"kustomization.yaml"] = "namespace: shop\nresources: [web.yaml, service.yaml, settings.yaml, secret.yaml]"
		source[dir+"web.yaml"], source[dir+"service.yaml"] = deployment, service
		source[dir+"settings.yaml"], source[dir+"secret.yaml"] = configMap("settings"), secret("stringData: {a: b}")
	}
	return source
}

func mustRender(t testing.TB, renderer *render.Renderer, request render.Request) *render.Result {
	t.Helper()
	result, err := renderer.Render(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestACommitRebuildsOnlyWhatItTouches(t *testing.T) {
	t.Parallel()
	source, renderer := apps(10), render.New(render.Options{})
	before := source.tree()
	source["apps/3/settings.yaml"] += "  new: x\n"
	source["apps/4/README.md"] = "unread"
	after := source.tree()
	for i := range 10 {
		s := &spec{Path: fmt.Sprintf("apps/%d", i)}
		first := mustRender(t, renderer, render.Request{Tree: before, Spec: s})
		if rebuilt := first != mustRender(t, renderer, render.Request{Tree: after, Spec: s}); rebuilt != (i == 3) {
			t.Errorf("app %d: rebuilt is %t", i, rebuilt)
		}
	}
}

func TestWhenABuildIsReused(t *testing.T) {
	t.Parallel()
	tree := apps(2).tree()
	base := render.Request{Tree: tree, Spec: &spec{Path: "apps/0"}}
	for _, test := range []struct {
		reason  string
		request render.Request
		reused  bool
	}{
		{"Fields that do not shape the build do not count.", render.Request{Tree: tree, Spec: &spec{Path: "./apps/0/", Prune: true}}, true},
		{"Scopes share nothing.", render.Request{Tree: tree, Spec: base.Spec, Scope: "other"}, false},
		{"A refresh builds anew.", render.Request{Tree: tree, Spec: base.Spec, Refresh: true}, false},
	} {
		renderer := render.New(render.Options{})
		if reused := mustRender(t, renderer, base) == mustRender(t, renderer, test.request); reused != test.reused {
			t.Errorf("%s Reused is %t", test.reason, reused)
		}
	}
	small := render.New(render.Options{CacheBytes: 4000})
	first := mustRender(t, small, base)
	mustRender(t, small, render.Request{Tree: tree, Spec: &spec{Path: "apps/1"}})
	if first == mustRender(t, small, base) {
		t.Error("the cache outgrew its bound")
	}
}

func TestABuildWithARemoteFileExpires(t *testing.T) {
	t.Parallel()
	var version atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(configMap(fmt.Sprint("v", version.Add(1)))))
	}))
	defer server.Close()
	now := time.Now()
	renderer := render.New(render.Options{AllowRemoteFiles: true, Now: func() time.Time { return now }})
	request := render.Request{Tree: files{"kustomization.yaml": "resources: ['" + server.URL + "/a.yaml?token=x']"}.tree(), Spec: &spec{}}
	for _, want := range []string{"v1", "v1", "v2"} {
		if got := listing(renderer.Render(t.Context(), request)); got != server.URL+"/a.yaml: ConfigMap/"+want {
			t.Errorf("got %s, want %s", got, want)
		}
		now = now.Add(40 * time.Second)
	}
}

func TestARefusedBuildIsNotRunAgainUntilItsFilesChange(t *testing.T) {
	t.Parallel()
	now := time.Now()
	renderer := render.New(render.Options{Now: func() time.Time { return now }})
	source := files{
		"app/kustomization.yaml": "resources: [../a.yaml]\nconfigMapGenerator: [{name: a, behavior: merge}]",
		"a.yaml":                 configMap("a") + `  "": v`,
	}
	build := func(refresh bool) error {
		_, err := renderer.Render(t.Context(), render.Request{Tree: source.tree(), Spec: &spec{Path: "app"}, Refresh: refresh})
		return err
	}
	last := build(false)
	for _, step := range []struct {
		reason           string
		change           func()
		refresh, runsNew bool
	}{
		{"A retry gets the same refusal.", func() {}, false, false},
		{"So does a commit to another app.", func() { source["other/a.yaml"] = "" }, false, false},
		{"A refresh runs the build.", func() {}, true, true},
		{"So does a retry much later.", func() { now = now.Add(time.Hour) }, false, true},
	} {
		step.change()
		err := build(step.refresh)
		if !errors.Is(err, worker.ErrRefused) || errors.Is(err, last) == step.runsNew {
			t.Errorf("%s Got %v", step.reason, err)
		}
		last = err
	}
	source["a.yaml"] = configMap("a")
	if err := build(false); err != nil {
		t.Errorf("after the mend: %v", err)
	}
}

func TestCachedBuildsEqualFreshOnesOverRandomEdits(t *testing.T) {
	t.Parallel()
	// An empty choice removes the file.
	choices := map[string][]string{
		"app/a.yaml":                 {configMap("a"), configMap("a2"), "other: tool"},
		"app/new.yml":                {"", configMap("new")},
		"app/kustomization.yaml":     {"", "", "resources: [a.yaml, ../base]"},
		"app/sub/b.yaml":             {"", configMap("b")},
		"app/sub/Kustomization":      {"", "resources: [../../base]\nnamePrefix: s-"},
		"app/chart/Chart.yaml":       {"", "name: c", configMap("chart")},
		"app/chart/templates/t.yaml": {"", configMap("t")},
		"app/x.yaml/inner.yaml":      {"", configMap("inner")},
		"base/kustomization.yaml":    {"configMapGenerator: [{name: g, envs: [e]}]", "resources: []"},
		"base/kustomization.yml":     {"", "", "", "resources: []"},
		"base/e":                     {"A=1", "A=2", "A=3", ""},
		"part/kustomization.yaml":    {"", component + "nameSuffix: -p"},
		"README.md":                  {"", "a", "b"},
	}
	names := slices.Sorted(maps.Keys(choices))
	random := rand.New(rand.NewPCG(1, 2))
	source, renderer := files{"app/a.yaml": configMap("a"), "base/kustomization.yaml": "resources: []"}, render.New(render.Options{})
	s := spec{Path: "app", Components: []string{"../part"}, IgnoreMissingComponents: true}
	var last *render.Result
	hits, builds := 0, 0
	for range 500 {
		name := names[random.IntN(len(names))]
		if source[name] = choices[name][random.IntN(len(choices[name]))]; source[name] == "" {
			delete(source, name)
		}
		cached, err := renderer.Render(t.Context(), render.Request{Tree: source.tree(), Spec: &s})
		fresh, freshErr := source.render(t, s)
		if got, want := listing(cached, err)+dump(cached, err), listing(fresh, freshErr)+dump(fresh, freshErr); got != want {
			t.Fatalf("after editing %s in %q: got %s, want %s", name, source, got, want)
		}
		if err == nil && cached == last {
			hits++
		} else if err == nil {
			builds++
		}
		last = cached
	}
	if hits < 50 || builds < 50 {
		t.Errorf("%d hits and %d builds prove little", hits, builds)
	}
}

func BenchmarkBuild(b *testing.B) {
	many := files{}
	for i := range 1000 {
		many[fmt.Sprintf("%d.yaml", i)] = strings.Replace(service, "web", fmt.Sprint("web", i), 1)
	}
	for name, request := range map[string]render.Request{
		"4 objects":    {Tree: apps(1).tree(), Spec: &spec{Path: "apps/0"}, Refresh: true},
		"1000 objects": {Tree: many.tree(), Spec: &spec{}, Refresh: true},
	} {
		b.Run(name, func(b *testing.B) {
			renderer := render.New(render.Options{})
			mustRender(b, renderer, request)
			for b.Loop() {
				mustRender(b, renderer, request)
			}
		})
	}
}

func BenchmarkUnchangedAppInANewCommit(b *testing.B) {
	source, renderer := apps(1000), render.New(render.Options{})
	trees := []*artifact.Tree{source.tree()}
	source["apps/1/web.yaml"] += "# edited"
	trees = append(trees, source.tree())
	mustRender(b, renderer, render.Request{Tree: trees[0], Spec: &spec{Path: "apps/0"}})
	for b.Loop() {
		mustRender(b, renderer, render.Request{Tree: trees[1], Spec: &spec{Path: "apps/0"}})
	}
}
