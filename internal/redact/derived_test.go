package redact

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestOutputIsSuspectUnlessItsWordsArePublic(t *testing.T) {
	var d Derived
	d.AddPublic(`image: web:1.2 {"text": "first\nsecond"} k 9 Mi v`)
	for output, want := range map[string]string{
		"web:1.2":           "web:1.2",
		"second-web, first": "second-web, first",
		"first HUNTER2":     "first ***",
		"web:4be1c0ffee":    "***",
		"v2 9Mi 8Mi":        "v2 9Mi ***",
		"X7$k!9":            "***",
		"пароль":            "***",
	} {
		if d.Check(output); d.Values.Text(output) != want {
			t.Errorf("%s shows as %s", output, d.Values.Text(output))
		}
	}
	if got := d.Values.Text("tag 4be1c0ffee of web"); got != "tag *** of web" {
		t.Errorf("a part shows as %s", got)
	}

	d.CheckName("web-1")
	d.CheckName("web-later")
	if got := d.Names.Text("web-1 web-later HUNTER2"); got != "web-1 *** HUNTER2" {
		t.Errorf("names show as %s", got)
	}
	d.AddPublic("later")
	if got := d.Names.Text(d.Values.Text("web-later HUNTER2")); got != "web-later ***" {
		t.Errorf("once a word is public, got %s", got)
	}
}

func TestAFloodOfSuspectsIsMaskedButNotListed(t *testing.T) {
	var d Derived
	d.AddPublic("public")
	var flood strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&flood, "w%d ", i)
	}
	long := strings.Repeat("x", 9<<20)
	d.Check(long)
	d.Check(flood.String())
	d.Check("public!HUNTER2 later")
	d.CheckName("NAME")
	d.AddPublic("later")
	if listed := d.Values.Values(); len(listed) > 10_000 || slices.Contains(listed, long) {
		t.Fatalf("%d suspects are listed", len(listed))
	}
	var all Set
	all.Include(&d.Values)
	if got := all.Text(`w0 public w19999 later public!HUNTER2 "public\nHUNTER2" \u003cHUNTER2 %21HUNTER2 NAME`); got != "*** public *** later *** *** *** *** ***" {
		t.Errorf("got %s", got)
	}
	// The hash's seed is random, so any one word may be masked by chance.
	if got := all.Text("the server says that this object is much too long to be stored"); strings.Count(got, Mask) > 6 {
		t.Errorf("other words show as %s", got)
	}
}
