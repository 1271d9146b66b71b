// Diagnostics in the form that the command line and the debug adapter give them.

import * as vscode from 'vscode';

/** Lines and columns count from 1. */
interface Place {
  path: string;
  line: number;
  column: number;
  end_line: number;
  end_column: number;
  message: string;
}

export interface Fault extends Place {
  code: string;
  severity: 'error' | 'warning';
  labels: Place[];
  notes: string[];
}

export function locationOf(place: Place): vscode.Location {
  const range = new vscode.Range(place.line - 1, place.column - 1, place.end_line - 1, place.end_column - 1);
  return new vscode.Location(vscode.Uri.file(place.path), range);
}

export function asDiagnostic(fault: Fault): vscode.Diagnostic {
  const { Error, Warning } = vscode.DiagnosticSeverity;
  const text = [fault.message, ...fault.notes].join('\n');
  const diagnostic = new vscode.Diagnostic(
    locationOf(fault).range,
    text,
    fault.severity === 'error' ? Error : Warning,
  );
  diagnostic.code = fault.code;
  diagnostic.source = 'lanescope';
  diagnostic.relatedInformation = fault.labels.map((label) => ({
    location: locationOf(label),
    message: label.message,
  }));
  return diagnostic;
}
