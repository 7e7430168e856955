package diff

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"testing"

	"fairlead.dev/internal/redact"
)

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// wrap breaks text into lines, as base64 tools do.
func wrap(text string, width int) string {
	var lines []string
	for line := range slices.Chunk([]byte(text), width) {
		lines = append(lines, string(line))
	}
	return strings.Join(lines, "\n")
}

func TestSecretsAreMasked(t *testing.T) {
	t.Parallel()
	const key = "-----BEGIN KEY-----\nMIIEvQIBADANBg\nQz==\n-----END KEY-----\n"
	secrets := &redact.Set{}
	secrets.Add("hunter22", "hunter33", "4711", key, "correct horse battery")
	data := func(text string) string { return "{kind: ConfigMap, data: {a: " + strconv.Quote(text) + "}}" }
	for _, c := range []struct {
		reason, before, after string
		// manifest is after, unless it is given.
		manifest     string
		blind        bool
		shown, never []string
	}{
		{reason: "A Secret's data is never shown, but its changes are.",
			before: "{kind: Secret, type: Opaque, data: {a: old1, same: kept1}}",
			after:  "{kind: Secret, type: Opaque, data: {a: new1, same: kept1}}",
			shown:  []string{"-  a: '***'\n+  a: '***'\n   same: '***'\n kind: Secret\n type: Opaque"},
			never:  []string{"old1", "new1", "kept1"}},
		{reason: "Nor are the lines of its text.",
			before: `{kind: Secret, stringData: {a: "one\ntwo"}}`, after: `{kind: Secret, stringData: {a: "one\nthree"}}`,
			shown: []string{"-  a: '***'\n+  a: '***'\n"}, never: []string{"one", "two", "three"}},
		{reason: "Its data is secret even if it is no map.", after: "{kind: Secret, data: [{name: unknown}]}", never: []string{"unknown"}},
		{reason: "kubectl keeps a copy of the data.",
			before: "{kind: Secret, metadata: {annotations: {" + lastApplied + ": copy}}}",
			after:  "{kind: Secret, metadata: {}}", never: []string{"copy"}},
		{reason: "A secret may have become a number.", after: "{data: {a: 4711}}", shown: []string{"a: '***'"}, never: []string{"4711"}},
		{reason: "A secret may be a key, and then stands in headings too.",
			before: "{hunter22: {env: [{name: hunter33, value: a}]}}", after: "{hunter22: {env: [{name: hunter33, value: b}]}}",
			shown: []string{"@@ '***'.env[name=***]", "+    value: b"}, never: []string{"hunter"}},
		{reason: "A secret may be encoded as part of a longer text.",
			after: data("Basic " + encode("user:hunter22")), shown: []string{"Basic ***\n"}},
		{reason: "So may a short one.", after: data(encode("pin 4711")), shown: []string{"a: '***'"}},
		{reason: "Base64 alone is no secret.", after: data(encode("user:guest")), shown: []string{encode("user:guest")}},
		{reason: "Base64 may be wrapped in the middle of a secret.",
			after: data("blob:\n" + wrap(encode("....hunter22...."), 10) + "\nend."),
			shown: []string{"blob:", "end."}, never: []string{"bnRl", "dGVy", "ZXIy"}},
		{reason: "A secret that does not change is context.",
			before: data("pw=hunter22\nlevel=1\n"), after: data("pw=hunter22\nlevel=2\n"),
			shown: []string{"     pw=***\n-    level=1\n+    level=2\n"}},
		{reason: "A template may indent a secret, whose short lines are secret too.",
			after: data("key: |\n  " + strings.ReplaceAll(key, "\n", "\n  ") + "\nport: 1\n"),
			shown: []string{"port: 1"}, never: []string{"BEGIN", "MIIE", "Qz"}},
		{reason: "Or put something before each line.",
			after: data("# " + strings.ReplaceAll(key, "\n", "\n# ")), never: []string{"BEGIN", "MIIE", "Qz"}},
		{reason: "Or fold it.", after: data("pw: correct\n  horse battery\n"), never: []string{"correct", "horse"}},
		{reason: "A rotation shows as a change.",
			before: data("a\npw=hunter22\nb\n"), after: data("a\npw=hunter33\nb\n"), shown: []string{"-    ***\n+    pw=***\n"}},
		{reason: "So do secrets that change places.",
			before: "{args: [hunter22, hunter33]}", after: "{args: [hunter33, hunter22]}", shown: []string{"\n-- '***'", "\n+- '***'"}},
		{reason: "What a secret replaces is its predecessor.", before: data("by-hand"),
			after: data("hunter22"), never: []string{"by-hand", "hunter"}},
		{reason: "What replaces a secret is its successor.", before: data("hunter22"),
			after: data("pasted"), never: []string{"pasted", "hunter"}},
		{reason: "A URL's password needs no Set.",
			before: data("x\nhttps://me:first@host\n"), after: data("x\nhttps://me:second@host\n"),
			shown: []string{"-    https://me:***@host\n+    https://me:***@host\n"}},
		{reason: "What others have put into an object is no context.",
			before:   "{metadata: {annotations: {token: injected}}, env: [{name: A, value: a}, {name: SIDE, value: injected}]}",
			after:    "{metadata: {annotations: {token: injected}}, env: [{name: A, value: b}, {name: SIDE, value: injected}]}",
			manifest: "{env: [{name: A, value: b}]}", shown: []string{"+  value: b"}, never: []string{"injected", "token", "SIDE"}},
		{reason: "Nor is an ignored field's live value.",
			before: "{data: {a: injected, b: 1}}",
			after:  "{data: {a: injected, b: 2}}", manifest: "{data: {a: placeholder, b: 2}}", never: []string{"injected"}},
		{reason: "Nor the rest of a text that a webhook edits.",
			before: data("injected\n1\n"), after: data("injected\n2\n"), manifest: data("2\n"),
			shown: []string{"+    2"}, never: []string{"injected"}},
		{reason: "Blind, no old value shows.", blind: true,
			before: "{a: lost1, b: {c: lost2}, d: [lost3], env: [{name: lost4, value: lost5}], f: 1234}",
			after:  "{a: new, b: 1, env: [{name: X}]}",
			shown:  []string{"-a: '***'\n+a: new"}, never: []string{"lost", "1234"}},
		{reason: "Blind, only the lines that the manifest has too show.", blind: true,
			before: data("a\npw=lost\nlevel=1\n"), after: data("a\nlevel=1\n"), shown: []string{"     a\n-    ***\n     level=1\n"}},
		{reason: "Blind, an item that others own does not show when it moves.", blind: true,
			before: "{env: [{name: lost1}, {name: A}, {name: B}]}", after: "{env: [{name: A}, {name: B}, {name: lost1}]}",
			manifest: "{env: [{name: A}, {name: B}]}", shown: []string{"+- name: '***'"}, never: []string{"lost"}},
		{reason: "Blind, the key of an item that others own does not show.", blind: true,
			before: "{env: [{name: lost1, a: 1}]}", after: "{env: [{name: lost1, a: 2}]}", manifest: "{env: [{a: 2}]}",
			shown: []string{"+  a: 2"}, never: []string{"lost"}},
	} {
		masking := Masking{Secrets: secrets, Blind: c.blind}
		got := masking.Live(object(t, c.before), object(t, c.after), object(t, cmp.Or(c.manifest, c.after)))
		if !strings.Contains(got, "\n+") && !strings.Contains(got, "\n-") {
			t.Errorf("%s No change shows in\n%s", c.reason, got)
		}
		for _, text := range c.shown {
			if !strings.Contains(got, text) {
				t.Errorf("%s Want %q in\n%s", c.reason, text, got)
			}
		}
		for _, text := range c.never {
			if strings.Contains(got, text) {
				t.Errorf("%s %q shows in\n%s", c.reason, text, got)
			}
		}
	}
}
