package git

import (
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"fairlead.dev/internal/testing/gitserver"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type fixture struct {
	*gitserver.Repository
	clones *Clones
	url    string
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	root := t.TempDir()
	handler, err := gitserver.Handler(root)
	check(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	f := fixture{url: server.URL + "/app"}
	f.Repository, err = gitserver.Create(filepath.Join(root, "app"), t.TempDir())
	check(t, err)
	f.clones, err = NewClones(t.TempDir(), 1<<30)
	check(t, err)
	return f
}

func (f fixture) commit(t *testing.T, name, content string) {
	t.Helper()
	check(t, f.Write(map[string]string{name: content}))
	_, err := f.Commit("Change")
	check(t, err)
}

// expect reads one file of the default branch.
func (f fixture) expect(t *testing.T, user string, secret map[string][]byte, name, want string) error {
	remote, err := NewRemote(f.url, secret, nil)
	if err != nil {
		return err
	}
	listing, err := remote.List(t.Context())
	if err != nil {
		return err
	}
	defer listing.Close()
	return f.clones.Read(t.Context(), listing, Request{User: user}, func(checkout *Checkout) error {
		got, err := fs.ReadFile(checkout.Files(), name)
		if err == nil && string(got) != want {
			return fmt.Errorf("%s holds %.20q, want %.20q", name, got, want)
		}
		return err
	})
}

func TestACloneGoesWithItsLastUser(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.commit(t, "a", "1")
	expectClones := func(want int, when string) {
		t.Helper()
		if entries, _ := os.ReadDir(f.clones.root); len(entries) != want {
			t.Errorf("%s there are %d clones, want %d", when, len(entries), want)
		}
	}
	var users sync.WaitGroup
	for _, user := range []string{"a", "b", "c"} {
		users.Go(func() {
			if err := f.expect(t, user, nil, "a", "1"); err != nil {
				t.Error(err)
			}
		})
	}
	users.Wait()
	expectClones(1, "for three users at once")
	check(t, f.expect(t, "a", map[string][]byte{tokenKey: []byte("first-token")}, "a", "1"))
	check(t, f.expect(t, "a", map[string][]byte{tokenKey: []byte("second-token")}, "a", "1"))
	expectClones(2, "after one of them has changed credentials twice")
	f.clones.Release("a")
	f.clones.Release("b")
	expectClones(1, "for the last user")
	f.clones.Release("c")
	expectClones(0, "without users")
}

func TestAnOvergrownCloneStartsAfresh(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	looseObjects := func() int {
		loose, err := filepath.Glob(filepath.Join(f.clones.root, "*", "objects", "??", "*"))
		check(t, err)
		return len(loose)
	}
	next := func(content string) {
		f.commit(t, "a", content)
		check(t, f.expect(t, "user", nil, "a", content))
	}
	next("1")
	f.clones.users["user"].growth = maxGrowth - 1
	if next("2"); looseObjects() == 0 {
		t.Fatal("the second fetch was not incremental")
	}
	if next("3"); looseObjects() != 0 {
		t.Error("the clone kept growing")
	}
}

func TestLargeFilesAndOddNamesSurviveFreshAndIncrementalFetches(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const name = "d\u00e9j\u00e0 vu/back\\slash \"quoted\".yaml"
	large := strings.Repeat("a line of text\n", 2*largeObject/10)
	// A near copy makes git store one of the two as a difference.
	f.commit(t, "copy", large+"copy")
	for _, content := range []string{large, large + "more", "less" + large} {
		f.commit(t, name, content)
		check(t, f.expect(t, "user", nil, name, content))
		check(t, f.expect(t, "user", nil, "copy", large+"copy"))
	}
}
