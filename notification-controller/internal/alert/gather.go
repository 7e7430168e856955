package alert

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/notification-controller/internal/news"
)

// observer reads objects and Events by watch, with one feed for each namespace that an Alert names.
type observer struct {
	objects *watch.Pool[*news.Object]
	events  *watch.Pool[*news.Event]
}

func newObserver(clients watch.Clients) observer {
	return observer{
		objects: watch.NewPool(clients, news.ReadObject, func(before, after *news.Object) (bool, time.Duration) { return before.Differs(*after), 0 }),
		events:  watch.NewPool(clients, news.ReadEvent, func(_, after *news.Event) (bool, time.Duration) { return after != nil, 0 }),
	}
}

// readObjects adds the objects of the sources. A kind that is not installed has none.
func (o observer) readObjects(ctx context.Context, sub *watch.Subscriber, situation *news.Situation) error {
	read := map[watch.Scope]bool{}
	for _, source := range situation.Filter.Sources {
		if read[source.Scope()] {
			continue
		}
		read[source.Scope()] = true
		objects, err := o.objects.Feed(ctx, sub, source.Scope()).All(sub)
		if err != nil && !errors.Is(err, watch.ErrNotServed) {
			return err
		}
		for _, object := range objects {
			situation.Objects[object.String()] = object
		}
	}
	return nil
}

// readOrigins adds the sources that know which commit an artifact was made from.
func (o observer) readOrigins(ctx context.Context, sub *watch.Subscriber, situation *news.Situation) error {
	var origins []*news.Object
	for _, object := range situation.Objects {
		// Without an attempt, the reference may be one that is not allowed.
		if source := object.Source; (source.Kind == "OCIRepository" || source.Kind == "ExternalArtifact") && object.Attempted != "" && situation.Filter.Selects(object.Ref, object.Labels) {
			view, err := o.objects.Feed(ctx, sub, source.Scope()).Get(sub, types.NamespacedName{Namespace: source.Namespace, Name: source.Name})
			if err != nil && !errors.Is(err, watch.ErrNotServed) {
				return err
			} else if view.Found {
				origins = append(origins, view.Item)
			}
		}
	}
	for _, origin := range origins {
		situation.Objects[origin.String()] = origin
	}
	return nil
}

// readEvents adds the Events, and returns the resourceVersion that each namespace has reached.
func (o observer) readEvents(ctx context.Context, sub *watch.Subscriber, situation *news.Situation) (map[string]string, error) {
	reached := map[string]string{}
	for _, source := range situation.Filter.Sources {
		if _, read := reached[source.Namespace]; read {
			continue
		}
		feed := o.events.Feed(ctx, sub, watch.Scope{Resource: corev1.SchemeGroupVersion.WithResource("events"), Namespace: source.Namespace})
		events, err := feed.All(sub)
		if err != nil {
			return nil, err
		}
		view, err := feed.Get(sub, types.NamespacedName{})
		if err != nil {
			return nil, err
		}
		reached[source.Namespace] = view.Version
		for _, event := range events {
			if event != nil {
				situation.Events = append(situation.Events, event)
			}
		}
	}
	// Versions are decimal numbers, so the longer one is the later.
	slices.SortFunc(situation.Events, func(a, b *news.Event) int {
		return cmp.Or(cmp.Compare(len(a.Version), len(b.Version)), cmp.Compare(a.Version, b.Version))
	})
	return reached, nil
}
