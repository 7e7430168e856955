package helmrevision

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/remote/outbound"
	"fairlead.dev/internal/worker"
)

// Lookup is the lookup function of templates.
type Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error)

// helmJob runs all that a chart's author can make slow or large. Renders and comparisons share its workers.
var helmJob = worker.NewJob("Helm", work)

func init() { helmJob.Serve() }

// StartWorker saves the first rendering the wait for a worker process.
func StartWorker() { helmJob.Warm() }

// task has one of Request and Comparison. What Helm stores as JSON travels as JSON.
type task struct {
	Chart               helmchart.Source
	Values              helmchart.Values
	Request, Comparison []byte
}

type result struct {
	Rendered []byte
	Config   helmchart.Values
	Equal    bool
}

// question asks for a schema if it has a URL, and otherwise for a lookup.
type question struct{ SchemaURL, APIVersion, Kind, Namespace, Name string }

type answer struct {
	Schema []byte
	Found  helmchart.Values
}

// runInWorker keeps the credentials and the network on this side. lookup may be nil, and then finds nothing.
func runInWorker(ctx context.Context, t task, lookup Lookup) (result, error) {
	// The worker's own limit does not run while it waits.
	var waited time.Duration
	return helmJob.Run(ctx, t, func(q question) (a answer, err error) {
		if waited > limits.BuildTime.Get() {
			return a, fmt.Errorf("the chart's lookups and downloads %w: they took more than %s (%s)",
				worker.ErrRefused, limits.BuildTime, limits.BuildTime.Flag())
		}
		defer func(start time.Time) { waited += time.Since(start) }(time.Now())
		if q.SchemaURL != "" {
			a.Schema, err = outbound.GetPublic(ctx, q.SchemaURL)
		} else if lookup != nil {
			a.Found, err = lookup(q.APIVersion, q.Kind, q.Namespace, q.Name)
		}
		return a, err
	})
}

// parent is the process that started the worker.
type parent func(question) (answer, error)

func (ask parent) fetchSchema(url string) ([]byte, error) {
	a, err := ask(question{SchemaURL: url})
	return a.Schema, err
}

func (ask parent) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	a, err := ask(question{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name})
	if a.Found == nil {
		return map[string]any{}, err
	}
	return a.Found, err
}

func work(t task, ask func(question) (answer, error)) (out result, err error) {
	helmchart.ApplyLimit()
	loaded, err := t.Chart.Load()
	if err != nil {
		return out, err
	}
	if t.Comparison != nil {
		c := comparer{chart: loaded, lookup: parent(ask).lookup}
		if err := json.Unmarshal(t.Comparison, &c.Comparison); err != nil {
			return out, err
		}
		out.Equal, err = c.equal()
		return out, err
	}
	request := Request{Values: t.Values}
	if err := json.Unmarshal(t.Request, &request); err != nil {
		return out, err
	}
	rendered, err := request.render(loaded, ask)
	if err != nil {
		return out, err
	}
	out.Config, rendered.Config = rendered.Config, nil
	if out.Rendered, err = json.Marshal(rendered); err != nil {
		return out, errors.New("the chart's values cannot be stored as JSON")
	}
	return out, nil
}
