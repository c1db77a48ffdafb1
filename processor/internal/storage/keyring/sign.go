package keyring

import "hash"

// Sign returns a tag for data that only an instance of this deployment can make.
// Compare tags with hmac.Equal.
func (r *Ring) Sign(data []byte) []byte {
	namer := r.namers.Get().(hash.Hash)
	defer r.namers.Put(namer)
	namer.Reset()
	namer.Write(data)
	// A Ref is the first half of the same sum, so no user's Ref gives a tag away.
	return namer.Sum(nil)[len(Ref{}):]
}
