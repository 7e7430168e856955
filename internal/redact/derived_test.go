package redact

import "testing"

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
