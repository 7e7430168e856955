package watch_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"fairlead.dev/internal/controller/watch"
)

// A server with an older etcd ends any other watch after three seconds, so an idle controller would ask again and again.
func TestACRDIsAwaitedWithAWatchThatTheServersCacheCanAnswer(t *testing.T) {
	t.Parallel()
	versions := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("watch") {
			http.NotFound(w, r)
			return
		}
		versions <- r.URL.Query().Get("resourceVersion")
		<-r.Context().Done()
	}))
	defer server.Close()
	clients, err := watch.NewClients(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	pool := watch.NewPool(clients, (*unstructured.Unstructured).GetName, func(_, _ string) (bool, time.Duration) { return true, 0 })
	reader := watch.NewSubscriber(func(time.Duration) {})
	defer reader.Release()
	pool.Feed(t.Context(), reader, watch.Scope{Resource: schema.GroupVersionResource{Group: "a.test", Version: "v1", Resource: "widgets"}})
	if version := <-versions; version != "0" {
		t.Errorf("the watch starts at the version %q", version)
	}
}
