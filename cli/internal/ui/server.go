package ui

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"fairlead.dev/internal/view/model"
)

//go:embed web
var files embed.FS

const maxActionBytes = 16 << 10

type server struct {
	client  *model.Client
	objects *store
	cluster string
	// explain words an error for a person.
	explain func(error) string
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "web/index.html") })
	mux.HandleFunc("GET /assets/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "web/assets/"+r.PathValue("file"))
	})
	mux.HandleFunc("GET /api/objects", s.streamObjects)
	mux.HandleFunc("GET /api/objects/{kind}/{namespace}/{name}", s.streamDetail)
	mux.HandleFunc("GET /api/objects/{kind}/{namespace}/{name}/plans/{id}", s.servePlan)
	mux.HandleFunc("POST /api/objects/{kind}/{namespace}/{name}/{action}", s.act)
	return mux
}

// target returns the object that a request's path names. If there is no such kind, it answers the request.
func (s *server) target(w http.ResponseWriter, r *http.Request) (model.Kind, model.Ref, bool) {
	kind, err := s.client.Kind(r.PathValue("kind"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
	}
	return kind, model.Ref{Kind: kind.Name, Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}, err == nil
}

// actionInput is what the buttons send.
type actionInput struct {
	PlanID string `json:"planID"`
	Reason string `json:"reason"`
	// Minutes is the length of a suspension. Zero means no end.
	Minutes uint16 `json:"minutes"`
}

func (s *server) act(w http.ResponseWriter, r *http.Request) {
	_, ref, ok := s.target(w, r)
	if !ok {
		return
	}
	var input actionInput
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxActionBytes))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&input)
	if err != nil {
		http.Error(w, "the request cannot be read: "+err.Error(), http.StatusBadRequest)
		return
	}
	switch action := r.PathValue("action"); action {
	case "approve":
		err = s.client.Approve(r.Context(), ref, input.PlanID)
	case "suspend":
		var until time.Time
		if input.Minutes > 0 {
			until = time.Now().Add(time.Duration(input.Minutes) * time.Minute)
		}
		err = s.client.Suspend(r.Context(), ref, input.Reason, until)
	case "resume":
		err = s.client.Resume(r.Context(), ref)
	case "reconcile":
		_, err = s.client.Reconcile(r.Context(), ref)
	default:
		http.Error(w, fmt.Sprintf("unknown action %q", action), http.StatusNotFound)
		return
	}
	if err != nil {
		http.Error(w, s.explain(err), statusOf(err))
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, model.ErrPlanChanged):
		return http.StatusConflict
	case apierrors.IsForbidden(err):
		return http.StatusForbidden
	case apierrors.IsNotFound(err):
		return http.StatusNotFound
	}
	return http.StatusUnprocessableEntity
}
