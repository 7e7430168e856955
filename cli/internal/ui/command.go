// Package ui is the dashboard: a web server on the loopback address that shows the cluster with the user's own
// rights, and the page that it serves from the folder web.
package ui

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/view/model"
)

// Command returns `fairlead ui`.
func Command(s *session.Session) *cobra.Command {
	var port uint16
	command := &cobra.Command{
		Use:   "ui",
		Short: "Serve the dashboard on this machine",
		Long: `Serve the dashboard on 127.0.0.1 until interrupted, and print its address.

It shows all namespaces, or the one given with --namespace, and acts with your own rights.
The address holds a token: whoever has it on this machine can act as you.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return run(command.Context(), s, port) },
	}
	command.Flags().Uint16Var(&port, "port", 0, "Port to listen on (default: a free one)")
	return command
}

func run(ctx context.Context, s *session.Session, port uint16) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	config, err := s.Config()
	if err != nil {
		return err
	}
	client, err := model.New(config)
	if err != nil {
		return err
	}
	objects, err := openStoreFor(ctx, s, client)
	if err != nil {
		return err
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return fmt.Errorf("%w; choose another --port, or leave it out", err)
	}
	door := newGuard(listener.Addr())
	dashboard := &server{client: client, objects: objects, cluster: config.Host, explain: s.Explain}
	web := &http.Server{
		Handler: door.protect(dashboard.routes()), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	context.AfterFunc(ctx, func() { _ = web.Close() })
	s.Notef("The dashboard runs until you press Ctrl-C. Open:")
	s.Printf("%s\n", door.address())
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// openStoreFor follows all namespaces, unless one was asked for or the user may not.
func openStoreFor(ctx context.Context, s *session.Session, client *model.Client) (*store, error) {
	if !s.NamespaceGiven() {
		if objects, err := openStore(ctx, client, ""); !apierrors.IsForbidden(err) {
			return objects, err
		}
	}
	return openStore(ctx, client, s.Namespace())
}
