package bucket

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/remote/outbound"
)

type keys struct{ access, secret, session string }

// connection holds all that a client depends on.
type connection struct {
	endpoint, region string
	insecure         bool
	keys             keys
	pool             *outbound.Pool
}

// connect keeps a client from poll to poll, since that remembers the bucket's region.
func (r *reconciler) connect(ctx context.Context, watches *watch.Subscriber, bucket *sourcev1.Bucket) (*remote, error) {
	spec := bucket.Spec
	if err := checkAddress(spec); err != nil {
		return nil, errclass.Terminal(core.InvalidSpecReason, err)
	}
	login, err := r.keysOf(ctx, watches, bucket)
	if err != nil {
		return nil, errclass.Retry(authenticationFailedReason, err)
	}
	pool, err := r.pools.Get(ctx, watches, outbound.Route{Namespace: bucket.Namespace, CertSecretRef: spec.CertSecretRef, ProxySecretRef: spec.ProxySecretRef})
	if err != nil {
		return nil, errclass.Retry(authenticationFailedReason, err)
	}
	fresh, err := minio.NewCore(spec.Endpoint, &minio.Options{
		Creds:  credentials.NewStaticV4(login.access, login.secret, login.session),
		Secure: !spec.Insecure, Region: spec.Region, Transport: listingGuard{pool}, MaxRetries: 2,
	})
	if err != nil {
		return nil, errclass.Terminal(core.InvalidSpecReason, fmt.Errorf("endpoint: %w", err))
	}
	client := watch.Hold(watches, connection{spec.Endpoint, spec.Region, spec.Insecure, login, pool}, func() (*minio.Core, func()) { return fresh, func() {} })
	secrets := &redact.Set{}
	secrets.Add(login.access, login.secret, login.session)
	secrets.Add(pool.Secrets...)
	return &remote{client: client, bucket: spec.BucketName, secrets: secrets}, nil
}

func checkAddress(spec sourcev1.BucketSpec) error {
	// The endpoint is not quoted, since it could hold a password.
	if parsed, err := url.Parse("https://" + spec.Endpoint); err != nil || parsed.Host != spec.Endpoint {
		return errors.New("endpoint must be a host or host:port, without scheme, credentials or path")
	}
	if err := s3utils.CheckValidBucketName(spec.BucketName); err != nil {
		return fmt.Errorf("bucketName: %w", err)
	}
	return nil
}

func (r *reconciler) keysOf(ctx context.Context, watches *watch.Subscriber, bucket *sourcev1.Bucket) (keys, error) {
	switch spec := bucket.Spec; {
	case spec.SecretRef != nil:
		secret, err := r.refs.Secret(ctx, watches, bucket.Namespace, spec.SecretRef.Name)
		if err != nil {
			return keys{}, fmt.Errorf("secretRef: %w", err)
		}
		given := keys{access: outbound.Line(secret.Entries["accesskey"]), secret: outbound.Line(secret.Entries["secretkey"])}
		if given.access == "" || given.secret == "" {
			return keys{}, fmt.Errorf("secretRef: Secret %s needs the entries accesskey and secretkey", spec.SecretRef.Name)
		}
		return given, nil
	case spec.Provider != core.ProviderAWS:
		return keys{}, nil
	case r.Identity == nil:
		return keys{}, errors.New("provider aws without secretRef needs the controller to run with --allow-cloud-identity")
	case spec.Insecure || spec.CertSecretRef != nil:
		// With either, whoever writes the spec could read the controller's token on its way.
		return keys{}, errclass.Terminal(core.InvalidSpecReason, errors.New("provider aws without secretRef cannot be used with insecure or certSecretRef"))
	}
	own, err := r.Identity.S3Credentials(ctx, bucket.Spec.Endpoint, bucket.Spec.Region)
	return keys{own.AccessKeyID, own.SecretAccessKey, own.SessionToken}, err
}
