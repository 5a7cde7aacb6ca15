/* The page's style sheet. */
#ifndef STYLE_H
#define STYLE_H

extern const char PAGE_STYLE[];

#endif
