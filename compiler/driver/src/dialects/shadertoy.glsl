// What Shadertoy declares before a shader.
precision highp float;
precision highp int;
precision highp sampler3D;

#define HW_PERFORMANCE 0

// The picture's size in pixels. z is a pixel's aspect ratio.
uniform vec3 iResolution;
// In seconds.
uniform float iTime;
// The seconds since the last frame.
uniform float iTimeDelta;
uniform float iFrameRate;
// Counted from 0.
uniform int iFrame;
// In pixels: where the mouse was last dragged to, and where its button went down if it still is.
uniform vec4 iMouse;
// The year, the month, the day and the seconds.
uniform vec4 iDate;
uniform float iSampleRate;
uniform float iChannelTime[4];
uniform vec3 iChannelResolution[4];
uniform sampler2D iChannel0;
uniform sampler2D iChannel1;
uniform sampler2D iChannel2;
uniform sampler2D iChannel3;

layout(location = 0) out vec4 shadertoyColour;

void mainImage(out vec4 colour, in vec2 pixel);

void main() {
    vec4 colour = vec4(0.0, 0.0, 0.0, 1.0);
    mainImage(colour, gl_FragCoord.xy);
    shadertoyColour = colour;
}
