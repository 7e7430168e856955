package cel

import (
	"errors"
	"strings"
	"testing"

	"fairlead.dev/internal/limits"
)

func setLimit(t *testing.T, limit limits.Limit, value string) {
	t.Helper()
	original := limit.String()
	t.Cleanup(func() { _ = limit.Set(original) })
	if err := limit.Set(value); err != nil {
		t.Fatal(err)
	}
}

func TestValuesKeepTheirTypesInTheWorker(t *testing.T) {
	condition, err := CompileOpen(`status.count + 1 == 9007199254740994 && status.share * 2.0 == 1.0 && status.none == null && size(items) == 0`)
	if err != nil {
		t.Fatal(err)
	}
	status := map[string]any{"count": int64(9007199254740993), "share": 0.5, "none": nil}
	if holds, err := condition.Holds(map[string]any{"status": status, "items": []any{}}); !holds || err != nil {
		t.Errorf("got %t, %v", holds, err)
	}
	if _, err := condition.Holds(nil); err == nil || errors.Is(err, ErrTooCostly) || errors.Is(err, ErrNotEvaluated) {
		t.Errorf("with no status, got %v", err)
	}
}

func TestACostlyExpressionIsStopped(t *testing.T) {
	setLimit(t, limits.BuildMemory, "100Mi")
	setLimit(t, limits.CELCost, "100k")
	variables := map[string]any{"long": strings.Repeat("a", 100_000), "parts": []any{"a", "b"}}
	nested := `[parts]` + strings.Repeat(`.map(a, dyn([a, a]))`, 40)
	for text, flag := range map[string]string{
		`lists.range(2000).all(a, lists.range(2000).all(b, true))`:       "--max-cel-cost",
		`long.replace("a", long) == "" || true`:                          "--max-build-memory",
		`[long]` + strings.Repeat(`.map(a, a + a)`, 20) + `.size() == 1`: "--max-build-memory",
		nested + `.all(a, "%s".format([a]) == "")`:                       "--max-build-",
		nested + `.all(a, a == a)`:                                       "--max-build-time",
	} {
		t.Run(flag, func(t *testing.T) {
			condition, err := Compile(text, "long", "parts")
			if err != nil {
				t.Fatal(err)
			}
			if flag != "--max-cel-cost" && flag != "--max-build-memory" {
				setLimit(t, limits.BuildTime, "500ms")
			}
			_, err = condition.Holds(variables)
			if !errors.Is(err, ErrTooCostly) || !strings.Contains(err.Error(), flag) {
				t.Fatalf("%s gave %v", text, err)
			}
			if _, again := condition.Holds(variables); flag != "--max-cel-cost" && !errors.Is(again, err) {
				t.Errorf("%s was run again: %v", text, again)
			}
		})
	}
}

func TestAnExpressionWhoseTypeDoublesIsStoppedAsItIsChecked(t *testing.T) {
	setLimit(t, limits.BuildTime, "500ms")
	if _, err := Compile(`[1]` + strings.Repeat(`.map(a, {a: a})`, 40) + `.size() == 1`); err == nil || !strings.Contains(err.Error(), "--max-build-") {
		t.Errorf("got %.300v", err)
	}
}
