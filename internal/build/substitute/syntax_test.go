package substitute

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/fluxcd/pkg/envsubst"
	"github.com/google/go-cmp/cmp"
)

const pemBlock = "-----BEGIN CERTIFICATE-----\nTUlJQg==\r\n  indented\n-----END CERTIFICATE-----\n"

var syntaxVars = vars{"a": "Web.app.Example", "b": "app", "empty": "", "n": "4", "quote": `"`, "quoted": `"x"`, "ref": "${a} $$"}

func TestSyntax(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ reason, template, want string }{
		{"variables stand anywhere in a value", "${b}-${b}", "app-app"},
		{"a shell's bare variable stays", "$a $(a) ${b} $", "$a $(a) app $"},
		{"a doubled dollar escapes", "$${a} $${no-such} $$", "${a} ${no-such} $"},
		{"a default fills an unset variable", "${x:=1} ${x:-2} ${x=3} ${x:=}", "1 2 3 "},
		{"a default fills an empty variable", "${empty:=1}", "1"},
		{"defaults nest", "${x:=${y:=${b}}-1}", "app-1"},
		{"an unused default may be unset", "${b:=${x}}", "app"},
		{"a value is not expanded again", "${ref}", "${a} $$"},
		{"text after a NUL is kept", "${b}\x00${b}", "app\x00app"},
		{"a required variable that is set is used", "${b:?missing}", "app"},
		{"quotes around a default are the manifest's", `${x:="1"}`, "1"},
		{"inside other text they are kept", `x=${x:="1"}`, `x="1"`},
		{"Flux's quoting variable still quotes", "${quote}${n}${quote}", "4"},
		{"quotes in a value are data", `${quoted:="y"}`, `"x"`},
	} {
		got, err := inConfigMap(t, tc.template, syntaxVars)
		if diff := cmp.Diff(configMapWith(t, tc.want), got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", tc.reason, err, diff)
		}
	}
}

func TestStringFunctionsAgreeWithFlux(t *testing.T) {
	t.Parallel()
	for template := range strings.FieldsSeq(`${#a} ${b^} ${a^^} ${a,} ${a,,} ${a:4} ${a:${n}:3} ${a:0:-2} ${a#*.} ${a##*.} ${a%.*} ${a%%.*}
		${a/p/_} ${a//p/_} ${a//./} ${a//./\/} ${a/#Web/x} ${a/%Example/x} ${a/#Web/} ${a/${b}/${ref}}`) {
		want, err := envsubst.Eval(template, func(name string) (string, bool) { return syntaxVars[name], true })
		if err != nil {
			t.Fatal(template, err)
		}
		got, err := inConfigMap(t, template, syntaxVars)
		if diff := cmp.Diff(configMapWith(t, want), got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", template, err, diff)
		}
	}
}

func FuzzValueArrivesByteForByte(f *testing.F) {
	for _, seed := range []string{`*a"b' #c: d`, pemBlock, "", " ", "yes", "1.20", `"x"`, "{a: b}", "x\nkind: Secret\n---\n", "${v}", "\x00", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		got, err := inConfigMap(t, "${v}", vars{"v": value})
		if !utf8.ValidString(value) {
			wantError(t, err, "${v}", "not UTF-8")
		} else if diff := cmp.Diff(configMapWith(t, value), got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	})
}

func FuzzResultStaysInItsField(f *testing.F) {
	for _, seed := range [][2]string{
		{"${v}", "[a, {b: 1}]"}, {"${v}", "[a]\n---\n[b]"}, {"${v}", "&a [*a]"}, {"${v}", "[.nan, 1e999]"},
		{"${v:1:-9}", "é"}, {"${v:1:9223372036854775807}", "abc"}, {"${v$é", ""}, {"${x:='${v}'}", "1"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, template, value string) {
		want := parseObjects(t, widget+"spec: {other: kept}")[0].Content().Object
		spec := map[string]any{"other": "kept", "field": template}
		w := &walker{expander: newExpander(vars{"v": value}, nil), types: newCatalog(nil)}
		got, err := w.mapping(t.Context(), map[string]any{"spec": spec}, nil)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "spec.field: ") {
				t.Errorf("the error names no field: %v", err)
			}
			return
		}
		result := got["spec"].(map[string]any)
		if result["field"] == nil {
			t.Error("the field is gone")
		}
		delete(result, "field")
		if diff := cmp.Diff(map[string]any{"spec": want["spec"]}, got); diff != "" {
			t.Error(diff)
		}
	})
}
