package ui

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/redact"
)

// servePlan sends the whole of a plan that the status has truncated. It can be megabytes, so it is no part of the page's stream.
func (s *server) servePlan(w http.ResponseWriter, r *http.Request) {
	_, ref, ok := s.target(w, r)
	if !ok {
		return
	}
	var plan *core.Plan
	app, err := s.client.Get(r.Context(), ref)
	if err == nil {
		plan, err = s.client.Plan(r.Context(), app)
	}
	switch {
	case err != nil:
		http.Error(w, s.explain(err), statusOf(err))
	case plan == nil || plan.ID != r.PathValue("id"):
		http.Error(w, "that plan no longer waits", http.StatusConflict)
	default:
		maskSecrets(plan)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(plan) // An error means that the page has gone.
	}
}

// maskSecrets does not rely on the controllers, which mask too, being the only writers of a status.
func maskSecrets(plan *core.Plan) {
	for i := 0; plan != nil && i < len(plan.Objects); i++ {
		if object := &plan.Objects[i]; object.Group == "" && object.Kind == "Secret" {
			object.UnifiedDiff = maskSecretData(object.UnifiedDiff)
		}
	}
}

var publicSecretFields = []string{"apiVersion", "kind", "metadata", "type", "immutable"}

// maskSecretData masks each value in the diff of a Secret, unless it is under a top-level field that holds no data.
func maskSecretData(diff string) string {
	topField := func(path string) string { return path[:strings.IndexAny(path+".", ".:\n")] }
	var out strings.Builder
	// A hunk's heading tells where its first change is, but not where the context before that is.
	var field, firstChange string
	for line := range strings.Lines(diff) {
		if heading, found := strings.CutPrefix(line, "@@ "); found {
			_, path, _ := strings.Cut(heading, "@@ ")
			field, firstChange = "", topField(path)
			out.WriteString(line)
			continue
		}
		if !strings.HasPrefix(line[1:], " ") {
			field = topField(line[1:])
		} else if field == "" && line[0] != ' ' {
			field = firstChange
		}
		switch key, _, hasValue := strings.Cut(line, ": "); {
		case slices.Contains(publicSecretFields, field) || strings.HasSuffix(line, ":\n") || strings.HasSuffix(line, ": {}\n"):
			out.WriteString(line)
		case hasValue:
			out.WriteString(key + ": '" + redact.Mask + "'\n")
		default:
			out.WriteString(line[:1] + "  " + redact.Mask + "\n")
		}
	}
	return out.String()
}
