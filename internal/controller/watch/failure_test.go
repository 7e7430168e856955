package watch_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/testing/testenv"
)

// readFrom starts a feed of ConfigMaps, and ends it and the server with the test.
func readFrom(t *testing.T, server *httptest.Server) (*watch.Feed[string], *watch.Subscriber) {
	t.Cleanup(server.Close)
	clients, err := watch.NewClients(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	pool := watch.NewPool(clients, (*unstructured.Unstructured).GetName, func(_, _ string) (bool, time.Duration) { return true, 0 })
	reader := watch.NewSubscriber(func(time.Duration) {})
	t.Cleanup(reader.Release)
	return pool.Feed(t.Context(), reader, watch.Scope{Resource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}}), reader
}

func TestDroppedConnectionsDoNotPassForAQuietWatch(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "ConfigMapList", "metadata": {"resourceVersion": "1"}, "items": []}`)
	}))
	feed, reader := readFrom(t, server)

	testenv.Eventually(t, func() error {
		_, err := feed.All(reader)
		if report := fmt.Sprint(err); !strings.Contains(report, "ended the watch") {
			return fmt.Errorf("the feed reports %s", report)
		}
		return nil
	})
}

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
	readFrom(t, server)
	if version := <-versions; version != "0" {
		t.Errorf("the watch starts at the version %q", version)
	}
}
