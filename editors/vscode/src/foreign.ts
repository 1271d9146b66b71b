// Slang, HLSL and WGSL have extensions of their own. So the server has only those features there that are about the
// IR, and is never offered as their formatter, nor asked for their completions or definitions.

import { type DynamicFeature, type LanguageClient, TextDocumentSyncKind } from 'vscode-languageclient/node';
import { SOURCE_SCHEMES } from './documents';
import { FOREIGN_LANGUAGES } from './protocol';

const FEATURES = {
  didOpen: {},
  didChange: { syncKind: TextDocumentSyncKind.Incremental },
  didSave: {},
  didClose: {},
  hover: {},
  codeLens: {},
  inlayHint: {},
};

export function serveForeignLanguages(client: LanguageClient): void {
  const documentSelector = SOURCE_SCHEMES.flatMap((scheme) =>
    FOREIGN_LANGUAGES.map((language) => ({ scheme, language })),
  );
  const feature = client.getFeature.bind(client) as (method: string) => DynamicFeature<object>;
  for (const [name, options] of Object.entries(FEATURES)) {
    feature(`textDocument/${name}`).register({
      id: 'foreign',
      registerOptions: { ...options, documentSelector },
    });
  }
}
