// Package controller is the main function that all controllers share: flags,
// logs, metrics, probes, leader election and events.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	stdlog "log"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/limits"
)

// Version is set by the linker.
var Version = "dev"

// Program describes one controller binary.
type Program struct {
	// Name is the binary's name, such as source-controller.
	Name string
	// AddToScheme registers the kinds that the program reconciles.
	AddToScheme func(*runtime.Scheme) error
	// Shards says that several processes can share the work, each with the objects that its label selector picks.
	Shards bool
	// Limits are those that apply to the program, and so have a flag.
	Limits []limits.Limit
	// BindFlags adds the program's own flags. It may be nil.
	BindFlags func(*pflag.FlagSet)
	// Setup registers the reconcilers. ctx ends when the process is told to stop.
	Setup func(ctx context.Context, process *Process) error
}

// Process is what a running controller offers its reconcilers.
type Process struct {
	lifecycle.Host
	// Namespace is the controller's own.
	Namespace string
	// Config reaches the cluster as the controller itself.
	Config *rest.Config
	// Refs reads referenced Secrets and ConfigMaps.
	Refs *refs.Reader
}

// Main runs program until it is told to stop, and exits if it fails.
func Main(program Program) {
	if err := run(program, os.Args[1:]); err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintf(os.Stderr, "%s: %v\n", program.Name, err)
		os.Exit(1)
	}
}

func run(program Program, args []string) error {
	var opts options
	flags := pflag.NewFlagSet(program.Name, pflag.ContinueOnError)
	opts.bind(flags)
	if program.Shards {
		opts.bindShard(flags)
	}
	limits.Bind(flags, limits.APITimeout)
	limits.Bind(flags, program.Limits...)
	if program.BindFlags != nil {
		program.BindFlags(flags)
	}
	switch err := flags.Parse(args); {
	case err != nil:
		return err
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see --help", flags.Arg(0))
	case opts.concurrent < 1:
		return errors.New("--concurrent must be at least 1")
	case opts.lease < 2*time.Second || opts.lease%time.Second != 0:
		return errors.New("--leader-election-lease-duration must be whole seconds, and at least 2s")
	case opts.version:
		fmt.Println(program.Name, Version)
		return nil
	}
	level, err := opts.level()
	if err != nil {
		return err
	}
	log := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	ctrllog.SetLogger(log)
	klog.SetLogger(log)
	stdlog.SetOutput(answerDropper{stdlog.Writer()})

	tuneMemory(opts)
	ctx := signals.SetupSignalHandler()
	process, err := newProcess(ctx, program, opts)
	if err != nil {
		return err
	}
	if err := program.Setup(ctx, process); err != nil {
		return err
	}
	log.Info("starting", "controller", program.Name, "version", Version)
	return runUntilRemoved(ctx, process, os.Getenv("SERVICE_ACCOUNT_NAME"))
}

func newProcess(ctx context.Context, program Program, opts options) (*Process, error) {
	config, err := opts.restConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent = "fairlead-" + program.Name + "/" + Version
	// The server's priority and fairness does the pacing.
	config.QPS = -1
	// A warning about an applied object can quote its values.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	unfenced := rest.CopyConfig(config)
	config.Wrap(WrapTransport)

	process := &Process{Namespace: cmp.Or(os.Getenv("RUNTIME_NAMESPACE"), "fairlead-system"), Config: config}
	process.Clock, process.Concurrent, process.Queues = clock.RealClock{}, opts.concurrent, &lifecycle.Queues{}
	process.Finalizers = &lifecycle.Finalizers{}
	if process.Shard, err = opts.selector(); err != nil {
		return nil, err
	}
	if process.Manager, err = newManager(program, opts, process, unfenced); err != nil {
		return nil, err
	}
	if process.Recorder, err = newRecorder(ctx, program.Name, process); err != nil {
		return nil, err
	}
	if process.Clients, err = watch.NewClients(config); err != nil {
		return nil, err
	}
	process.Refs = refs.NewReader(process.Clients)
	return process, nil
}

func newManager(program Program, opts options, process *Process, unfenced *rest.Config) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), program.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	settings := manager.Options{
		Scheme:                 scheme,
		Cache:                  cache.Options{DefaultTransform: lifecycle.Trim, NewInformer: newInformer},
		Metrics:                metricsserver.Options{BindAddress: opts.metricsAddr},
		HealthProbeBindAddress: opts.healthAddr,
		PprofBindAddress:       opts.pprofAddr,
	}
	if opts.leaderElection {
		if err := electLeader(&settings, unfenced, process.Namespace, leaseName(program.Name, process.Shard), opts.lease); err != nil {
			return nil, err
		}
	}
	mgr, err := manager.New(process.Config, settings)
	if err != nil {
		return nil, err
	}
	return mgr, errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping))
}
