package lru

import "testing"

func TestAnOwnerKeepsOnlyItsNewestValuesAndTakesThemAlong(t *testing.T) {
	cache := NewOwned[rune, int](100, 2)
	want := func(kept string) {
		t.Helper()
		got := ""
		for _, key := range "abcxyz" {
			if _, found := cache.Get(key); found {
				got += string(key)
			}
		}
		if got != kept {
			t.Errorf("the cache holds %q, want %q", got, kept)
		}
	}
	cache.Put("other", 'x', 0, 1)
	for _, key := range "abac" {
		cache.Put("one", key, 0, 1)
	}
	want("acx")
	cache.Forget("one")
	want("x")
	for _, key := range "ayz" {
		cache.Put("", key, 0, 1)
	}
	want("axyz")
}
