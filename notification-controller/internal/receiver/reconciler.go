// Package receiver serves the webhooks that Receivers describe, and asks their
// resources to reconcile. Every replica serves; the leader also writes the status.
package receiver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/controller"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/text/phrase"
)

// routesCatchUp is how long the routes get to see what the reconciler has seen.
const routesCatchUp = 50 * time.Millisecond

// Register has process reconcile Receivers, and serve their webhooks on address.
func Register(process *controller.Process, address string, tenancy cluster.Tenancy) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--receiver-addr: %w", err)
	}
	log := process.Manager.GetLogger().WithValues("kind", "Receiver")
	table := newRoutes(process.Clients, newResolver(process, tenancy))
	return errors.Join(
		lifecycle.Register(process.Host, reconciler{table}),
		process.Manager.AddReadyzCheck("webhooks", table.checkLoaded),
		process.Manager.Add(&server{listener: listener, routes: table, triggers: newTriggers(process.Clients.Metadata, log), log: log}),
	)
}

type reconciler struct{ routes *routes }

// Reconcile implements lifecycle.Reconciler. The path stays out of its messages, which are logged.
func (r reconciler) Reconcile(ctx context.Context, p *lifecycle.Pass[*notificationv1.Receiver, struct{}]) (lifecycle.Result, error) {
	found, err := r.routes.resolver.resolve(ctx, p.Watches, p.Object)
	if err != nil {
		if isBroken(err) {
			p.Object.Status.WebhookPath = ""
		}
		return lifecycle.Result{}, err
	}
	// Ready promises that a webhook is taken.
	if !r.routes.serves(found) {
		p.WakeAt(p.Now().Add(routesCatchUp))
		return lifecycle.Result{Undecided: true}, nil
	}
	p.Object.Status.WebhookPath = found.path
	message := "Accepting webhooks at status.webhookPath"
	if len(found.missing) > 0 {
		message += "; not found: " + phrase.List(phrase.Strings(found.missing), ", ", 10)
	}
	if spec := p.Object.Spec; len(spec.Events) > 0 && eventHeaders[spec.Type] == "" {
		message += fmt.Sprintf("; spec.events has no effect for %s", spec.Type)
	}
	return lifecycle.Result{Message: message}, nil
}
