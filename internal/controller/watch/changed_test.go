package watch

import (
	"errors"
	"maps"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestChangedGivesEachChangeOnce(t *testing.T) {
	a, b := types.NamespacedName{Name: "a"}, types.NamespacedName{Name: "b"}
	feed := newFeed(&Pool[int]{compare: func(before, after int) (bool, time.Duration) { return before != after, 0 }}, Scope{})
	sub := NewSubscriber(func(time.Duration) {})
	want := func(version string, views map[types.NamespacedName]View[int]) {
		t.Helper()
		if got, reached, err := feed.Changed(sub); err != nil || reached != version || !maps.Equal(got, views) {
			t.Fatalf("got %v at %s, %v; want %v at %s", got, reached, err, views, version)
		}
	}
	feed.replace(snapshot[int]{items: map[types.NamespacedName]int{a: 1, b: 1}, versions: map[types.NamespacedName]string{}, version: "1"})
	want("1", map[types.NamespacedName]View[int]{a: {Item: 1, Found: true}, b: {Item: 1, Found: true}})
	feed.put(a, 1, "2")
	want("2", nil)

	feed.put(a, 2, "3")
	feed.fail(errors.New("outage"))
	if _, _, err := feed.Changed(sub); err == nil {
		t.Fatal("a failing feed reports no change")
	}
	feed.replace(snapshot[int]{items: map[types.NamespacedName]int{a: 2}, versions: map[types.NamespacedName]string{}, version: "4"})
	want("4", map[types.NamespacedName]View[int]{a: {Item: 2, Found: true}, b: {}})
}
