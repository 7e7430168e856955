package ownership

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/sources"
)

// laggingServer lists objects by their resource at version 10. Its watches say only what the test sends.
func laggingServer(t *testing.T, objects map[string]string, events map[string]chan string) watch.Clients {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		send := func(text string) {
			encoded, _ := yaml.YAMLToJSON([]byte(text))
			_, _ = w.Write(encoded)
			_ = http.NewResponseController(w).Flush()
		}
		resource := path.Base(r.URL.Path)
		if w.Header().Set("Content-Type", "application/json"); !r.URL.Query().Has("watch") {
			send("{apiVersion: v1, kind: List, metadata: {resourceVersion: '10'}, items: [" + objects[resource] + "]}")
			return
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case object := <-events[resource]:
			send("{type: MODIFIED, object: " + object + "}")
			<-t.Context().Done()
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	clients, err := watch.NewClients(&rest.Config{Host: server.URL, QPS: -1})
	if err != nil {
		t.Fatal(err)
	}
	return clients
}

func TestADeletionWaitsUntilTheWatchesShowWhatWasApplied(t *testing.T) {
	t.Parallel()
	const metadata = "metadata: {namespace: a, name: input, uid: u, generation: 1, resourceVersion: '10'}"
	for _, c := range []struct{ kind, resource, key, version string }{
		{"ConfigMap", "configmaps", "ConfigMap/a/input", "u/10"},
		{"Secret", "secrets", "Secret/a/input", "u/10"},
		{"GitRepository", "gitrepositories", "GitRepository", ""},
	} {
		for _, asker := range []core.Deliverer{&kustomizev1.Kustomization{}, &helmv1.HelmRelease{}} {
			for _, applier := range []string{"asker", "parent"} {
				t.Run(fmt.Sprintf("%T, whose %s has applied a %s", asker, applier, c.kind), func(t *testing.T) {
					versions := map[string]map[string]string{applier: {c.key: "20"}}
					input := "{apiVersion: v1, kind: " + c.kind + ", " + metadata + ", spec: {ref: {commit: a}}, status: {observedGeneration: 1}}"
					appOf := func(name, spec, declared string) string {
						return "{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {namespace: a, name: " + name +
							"}, spec: {" + spec + "}, status: {conditions: [{type: Ready}], declared: {" + declared + "}}},"
					}
					ref := sources.Ref{Kind: c.kind, Namespace: "a", Name: "input"}
					declared := base64.StdEncoding.EncodeToString(pack([]hash{hashOfInput(ref)}))
					events := make(chan string, 1)
					clients := laggingServer(t, map[string]string{
						c.resource: input,
						"kustomizations": appOf("to", "postBuild: {substituteFrom: [{kind: "+c.kind+", name: input}]}",
							fmt.Sprintf("inputs: [{kind: %s, namespace: a, name: input, version: %q}]", c.kind, c.version)) +
							appOf("parent", "", fmt.Sprintf("objects: %q, appliedVersions: {%q: %q}", declared, c.key, versions["parent"][c.key])),
					}, map[string]chan string{c.resource: events})
					x := NewIndex(Readers{Clients: clients, Sources: sources.NewReader(clients, sources.Options{}), Refs: refs.NewReader(clients)})
					asker.SetNamespace("a")
					asker.SetName("from")
					asker.Delivery().Declared = &core.Declaration{AppliedVersions: versions["asker"]}
					sub, woken := watch.NewSignalled()
					// The watch is older than the write.
					if _, err := x.versionOf(t.Context(), sub, ref); err != nil {
						t.Fatal(err)
					}
					q, memory := Question{Asker: asker, Now: now, Watches: sub}, &Memory{}
					ask := func() string {
						q.Now = q.Now.Add(time.Second)
						_, err := x.Receivers(t.Context(), q, memory, []manifest.ID{moved})
						if _, isPending := errors.AsType[*PendingError](err); !isPending {
							t.Fatalf("the deletion does not wait: %v", err)
						}
						return err.Error()
					}
					ask()
					ask()
					events <- strings.NewReplacer("'10'", "'20'", "generation: 1", "generation: 2").Replace(input)
					for !strings.HasPrefix(ask(), "Kustomization a/to ") {
						select {
						case <-woken:
						case <-time.After(time.Minute):
							t.Fatal("the asker was not woken")
						}
					}
				})
			}
		}
	}
}

func TestASlowSourceKeepsWhatItsAppsMightWantUntilItAnswers(t *testing.T) {
	t.Parallel()
	const source = `{apiVersion: v1, kind: GitRepository, metadata: {namespace: a, name: slow, generation: 1, resourceVersion: '10'},
  status: {observedGeneration: 1, lastHandledReconcileAt: %q}}`
	events := make(chan string, 1)
	clients := laggingServer(t, map[string]string{
		"gitrepositories": fmt.Sprintf(source, "never"),
		"kustomizations": `{apiVersion: kustomize.fairlead.dev/v1, kind: Kustomization, metadata: {namespace: a, name: to},
  spec: {targetNamespace: shop}, status: {conditions: [{type: Ready}], declared: {inputs: [{kind: GitRepository, namespace: a, name: slow}]}}}`,
	}, map[string]chan string{"gitrepositories": events})
	x := NewIndex(Readers{Clients: clients, Sources: sources.NewReader(clients, sources.Options{})})
	sub, _ := watch.NewSignalled()
	asker, memory := &helmv1.HelmRelease{}, &Memory{}
	ask := func(after time.Duration) (map[manifest.ID]Claim, error) {
		return x.Receivers(t.Context(), Question{Asker: asker, Now: now.Add(after), Watches: sub}, memory, []manifest.ID{moved, values})
	}
	if _, err := ask(0); err == nil {
		t.Fatal("the source was not waited for")
	}
	if claims, err := ask(fetchTimeout); err != nil || len(claims) != 1 || !strings.Contains(claims[moved].Doubt, "GitRepository/a/slow") {
		t.Fatalf("want only the object in the target namespace to be kept, got %v, %v", claims, err)
	}
	events <- fmt.Sprintf(source, now.Format(time.RFC3339Nano))
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if claims, err := ask(2 * fetchTimeout); err == nil && len(claims) == 0 {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("its late answer does not end the wait: %v, %v", claims, err)
		}
	}
}
