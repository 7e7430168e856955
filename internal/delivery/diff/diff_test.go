package diff

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// object parses YAML. An empty text is no object.
func object(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	if text == "" {
		return nil
	}
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &obj.Object); err != nil {
		t.Fatal(err)
	}
	return obj
}

func numberedLines(count int) string {
	var text strings.Builder
	for i := 1; i <= count; i++ {
		fmt.Fprintf(&text, `line %d\n`, i)
	}
	return text.String()
}

func TestDiff(t *testing.T) {
	t.Parallel()
	const four = "{name: A, value: a}, {name: B, value: b}, {name: C, value: c}, {name: D, value: d}"
	for _, c := range []struct{ reason, before, after, want string }{
		{"Equal objects have no diff.", "{a: 1}", "{a: 1}", "\n"},
		{"What the server keeps is no change.", "{metadata: {uid: a, generation: 1}, status: {x: 1}}", "{metadata: {uid: b}}", "\n"},
		{"A new object shows whole.", "", "{kind: K, spec: {list: [{b: 1, name: x}], text: 'on'}}", `
@@ -0,0 +1,6 @@
+kind: K
+spec:
+  list:
+  - name: x
+    b: 1
+  text: "on"
`},
		{"A long value is compared line by line.",
			`{data: {conf: "` + numberedLines(60) + `"}}`, `{data: {conf: "` + strings.Replace(numberedLines(60), "line 41", "edited", 1) + `"}}`, `
@@ -40,7 +40,7 @@ data.conf
     line 38
     line 39
     line 40
-    line 41
+    edited
     line 42
     line 43
     line 44
`},
		{"An empty rule admits everything.", "{spec: {podSelector: {}}}", "{spec: {podSelector: {}, ingress: [{}]}}", `
@@ -1,2 +1,4 @@ spec
 spec:
+  ingress:
+  - {}
   podSelector: {}
`},
		{"An inserted item moves no other.",
			"{containers: [{name: web, env: [" + four + "]}]}", "{containers: [{name: web, env: [{name: NEW, value: a}, " + four + "]}]}", `
@@ -1,6 +1,8 @@ containers[name=web].env[name=NEW]
 containers:
 - name: web
   env:
+  - name: NEW
+    value: a
   - name: A
     value: a
   - name: B
`},
		{"An item is compared with the one of the same key.",
			"{env: [{name: A, value: a}, {name: B, value: b}]}", "{env: [{name: B, value: c}]}", `
@@ -1,5 +1,3 @@ env[]
 env:
-- name: A
-  value: a
 - name: B
-  value: b
+  value: c
`},
		{"Order can matter.", "{init: [{name: a}, {name: b}, {name: c}]}", "{init: [{name: b}, {name: c}, {name: a}]}", `
@@ -1,4 +1,4 @@ init[]
 init:
-- name: a
 - name: b
 - name: c
+- name: a
`},
		{"An item without a key is edited in place.", "{rules: [{to: [a], verbs: [get]}]}", "{rules: [{from: x, to: [a], verbs: [get, list]}]}", `
@@ -1,5 +1,7 @@ rules[]
 rules:
+- from: x
-- to:
+  to:
   - a
   verbs:
   - get
+  - list
`},
		{"Empty, null and absent all differ.", "{a: {}, b: null, c: '', d: 1}", "{a: [], c: null, d: '1'}", `
@@ -1,4 +1,3 @@
-a: {}
+a: []
-b: null
-c: ""
+c: null
-d: 1
+d: "1"
`},
		{"A final line end is a change.", `{a: "x\ny"}`, `{a: "x\ny\n"}`, `
@@ -1,3 +1,3 @@
-a: |-
+a: |
   x
   y
`},
		{"No value can forge a line or steer a terminal.", "", `{"k\n+x": "\e[2K", text: "a\r\n\u202eb"}`, `
@@ -0,0 +1,4 @@
+"k\n+x": "\e[2K"
+text: |-
+  a\r
+  \u202eb
`},
		{"Only context is cut.", "{a: " + strings.Repeat("x", 300) + "}", "{a: " + strings.Repeat("x", 300) + ", b: " + strings.Repeat("z", 300) + "}", `
@@ -1,1 +1,2 @@
 a: ` + strings.Repeat("x", 197) + `…
+b: ` + strings.Repeat("z", 300) + `
`},
	} {
		got := Masking{}.Manifests(object(t, c.before), object(t, c.after))
		if diff := cmp.Diff(c.want[1:], got); diff != "" {
			t.Errorf("%s\n%s", c.reason, diff)
		}
	}
}

func randomValue(random *rand.Rand, depth int) any {
	scalars := []any{nil, "", "a", "b", "1", 1.0, true, "a\nb", "a\nb\n", "b\n- c\n", "x: y"}
	switch kind := random.IntN(4); {
	case depth == 0 || kind == 0:
		return scalars[random.IntN(len(scalars))]
	case kind == 1:
		list := []any{}
		for range random.IntN(4) {
			list = append(list, randomValue(random, depth-1))
		}
		return list
	}
	fields := map[string]any{}
	for range random.IntN(4) {
		fields[[]string{"name", "a", "z"}[random.IntN(3)]] = randomValue(random, depth-1)
	}
	return fields
}

// The lines of each side must be that side's YAML, or something has been left out or misplaced.
func TestTheLinesHoldBothVersions(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		before, after := map[string]any{"spec": randomValue(random, 4)}, map[string]any{"spec": randomValue(random, 4)}
		c := comparer{Masker: NewMasker(nil), declared: leavesOf(after)}
		lines := c.maps(place{}, before, after)
		for without, want := range map[byte]map[string]any{added: before, removed: after} {
			var text strings.Builder
			for _, l := range lines {
				if l.op != without {
					text.WriteString(l.text + "\n")
				}
			}
			if got := object(t, text.String()).Object; !reflect.DeepEqual(got, want) {
				t.Fatalf("%s against %s gave\n%s", asJSON(before), asJSON(after), unified(lines))
			}
		}
	}
}
