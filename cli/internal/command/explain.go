package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/cli/internal/provenance"
	"fairlead.dev/cli/internal/session"
	"fairlead.dev/internal/text/phrase"
	"fairlead.dev/internal/view/diagnosis"
	"fairlead.dev/internal/view/model"
)

func whyCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{Use: "why OBJECT", Short: "Find the layer that fails, from the source down to the pod, and say what to do"}
	output := outputFlag(cmd)
	return onTarget(s, cmd, func(ctx context.Context, t target) error {
		reader, err := s.Client()
		if err != nil {
			return err
		}
		report, err := diagnosis.Diagnose(ctx, t.client, reader, t.Ref)
		if err != nil {
			return err
		}
		return output.print(s, report, func() {
			var rows [][]string
			for _, link := range report.Chain {
				rows = append(rows, []string{mark(link.OK), link.Layer, link.Object.String(), link.Message})
			}
			newTable(s).print(rows...)
			if report.Layer == "" {
				s.Printf("\nNothing is wrong with %s.\n", report.Object)
				return
			}
			s.Printf("\n%s %s\n", s.Paint(session.Bold, "It stops at: "+report.Layer+"."), session.OneLine(report.Advice))
			if report.Phase != "" {
				s.Printf("Its rollout is in the phase %s.\n", session.OneLine(string(report.Phase)))
			}
		})
	})
}

func traceCommand(s *session.Session) *cobra.Command {
	cmd := &cobra.Command{
		Use: "trace KIND/NAME", Short: "Show the app, the commit and the file that a live object of any kind came from",
		Example: "  fairlead trace deploy/web -n shop", Args: arguments(1, 2), ValidArgsFunction: cobra.NoFileCompletions,
	}
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := parseRef(args, s.Namespace())
		if err != nil {
			return err
		}
		origins, err := trace(cmd.Context(), s, ref)
		if err != nil {
			return err
		}
		return output.print(s, items(origins), func() {
			for i, origin := range origins {
				if i > 0 {
					s.Printf("\n")
				}
				printOrigin(s, origin)
			}
		})
	}
	return cmd
}

func trace(ctx context.Context, s *session.Session, ref model.Ref) ([]provenance.Origin, error) {
	if ref.Kind == "" {
		return nil, errors.New("give the kind too, as in deployment/" + ref.Name)
	}
	config, err := s.Config()
	if err != nil {
		return nil, err
	}
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	tracer := provenance.Tracer{Server: server.RESTClient()}
	if tracer.Objects, err = model.New(config); err != nil {
		return nil, err
	}
	if tracer.Reader, err = s.Client(); err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(server)
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(cached), cached, nil)
	kind, err := mapper.KindFor(schema.ParseGroupResource(strings.ToLower(ref.Kind)).WithVersion(""))
	if apimeta.IsNoMatchError(err) {
		return nil, fmt.Errorf(`the cluster has no kind %q; "kubectl api-resources" lists them`, ref.Kind)
	} else if err != nil {
		return nil, err
	}
	obj, err := tracer.Metadata(ctx, metav1.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no %s %q; check the name and --namespace, which is %s", kind.Kind, ref.Name, ref.Namespace)
	} else if err != nil {
		return nil, err
	}
	return tracer.Trace(ctx, obj)
}

func printOrigin(s *session.Session, origin provenance.Origin) {
	file, source := origin.File+origin.FileNote, ""
	if origin.File != "" && origin.FileNote != "" {
		file = origin.File + " (" + origin.FileNote + ")"
	}
	if origin.Source != nil {
		source = origin.Source.String()
	}
	for _, line := range [][2]string{
		{"Object:", origin.Object.String()}, {"Owned by:", strings.Join(phrase.Strings(origin.Owners), ", of ")},
		{"Applied by:", origin.AppliedBy.String()}, {"Release:", origin.Release}, {"Chart:", origin.Chart},
		{"Source:", source}, {"URL:", origin.URL}, {"Revision:", origin.Revision}, {"File:", file},
	} {
		if line[1] != "" {
			s.Printf("%-12s %s\n", line[0], session.OneLine(line[1]))
		}
	}
}
