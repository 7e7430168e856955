package localcluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/yaml"
)

// CRDFiles lists the CRDs in a folder written by controller-gen, which names them <group>_<plural>.yaml.
func CRDFiles(dir string) ([]string, error) {
	files, err := filepath.Glob(filepath.Join(dir, "*_*.yaml"))
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no CRD", dir)
	}
	return files, err
}

// InstallCRDs applies files that hold one CRD each, and waits until discovery lists their kinds.
func (c *Cluster) InstallCRDs(ctx context.Context, files ...string) error {
	server, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err != nil {
		return err
	}
	var kinds []schema.GroupKind
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(text, &crd); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		err = server.RESTClient().Patch(types.ApplyYAMLPatchType).
			AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd.Name).
			Param("fieldManager", "localcluster").Body(text).Do(ctx).Error()
		if err != nil {
			return fmt.Errorf("installing %s: %w", file, err)
		}
		kinds = append(kinds, schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind})
	}
	return c.apiServer.WaitUntil(ctx, func(context.Context) error {
		groups, err := restmapper.GetAPIGroupResources(server)
		if err != nil {
			return err
		}
		mapper := restmapper.NewDiscoveryRESTMapper(groups)
		for _, kind := range kinds {
			if _, err := mapper.RESTMapping(kind); err != nil {
				return err
			}
		}
		return nil
	})
}
