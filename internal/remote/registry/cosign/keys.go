package cosign

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Keys are the trusted public keys.
type Keys struct{ keys []key }

type key struct {
	name   string
	public crypto.PublicKey
}

// ParseKeys reads the entries of a Secret whose names end in .pub.
func ParseKeys(secret map[string][]byte) (*Keys, error) {
	trusted := &Keys{}
	for _, name := range slices.Sorted(maps.Keys(secret)) {
		if !strings.HasSuffix(name, ".pub") {
			continue
		}
		block, rest := pem.Decode(secret[name])
		if block == nil {
			return nil, fmt.Errorf("%s is not a public key in PEM form", name)
		}
		for ; block != nil; block, rest = pem.Decode(rest) {
			public, err := x509.ParsePKIXPublicKey(block.Bytes)
			if err != nil {
				return nil, fmt.Errorf("%s is not a public key in PEM form", name)
			}
			trusted.keys = append(trusted.keys, key{name, public})
		}
	}
	if len(trusted.keys) == 0 {
		return nil, errors.New("it has no entry whose name ends in .pub")
	}
	return trusted, nil
}

// signer names the key that made a signature, or is empty.
func (k *Keys) signer(message, signature []byte) string {
	for _, key := range k.keys {
		if key.made(message, signature) {
			return key.name
		}
	}
	return ""
}

func (k key) made(message, signature []byte) bool {
	short, medium, long := sha256.Sum256(message), sha512.Sum384(message), sha512.Sum512(message)
	switch public := k.public.(type) {
	case *ecdsa.PublicKey:
		// cosign has used both SHA-256 and the hash that suits the curve.
		bits := public.Params().BitSize
		return ecdsa.VerifyASN1(public, short[:], signature) ||
			bits == 384 && ecdsa.VerifyASN1(public, medium[:], signature) ||
			bits == 521 && ecdsa.VerifyASN1(public, long[:], signature)
	case *rsa.PublicKey:
		return rsa.VerifyPKCS1v15(public, crypto.SHA256, short[:], signature) == nil
	case ed25519.PublicKey:
		return ed25519.Verify(public, message, signature) ||
			ed25519.VerifyWithOptions(public, long[:], signature, &ed25519.Options{Hash: crypto.SHA512}) == nil
	}
	return false
}
